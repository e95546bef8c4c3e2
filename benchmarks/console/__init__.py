"""The console with a realistic installation behind it: `python -m benchmarks.console --help`."""
