"""Who gets into the console, and what they can do from it. Its pages are in `adapters/console`.

Start reading at `sign_ins.py`.
"""
