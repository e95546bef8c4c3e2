"""Builds the process of an eval, for `watchbill eval` and for a worker's child. Start reading at `session.py`."""
