"""Conversations under faults, judged from outside: `python -m benchmarks.chaos`. See docs/limits/faults.md."""
