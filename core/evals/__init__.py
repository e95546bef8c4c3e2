"""Evals: cases that a workspace's agents must pass, run through real turns with recorded tool results.

Start reading at `case.py`.
"""
