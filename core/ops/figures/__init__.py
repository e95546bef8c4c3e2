"""Counts, times and cost of runs, without anyone's words. Start at `report`, which reads what `tally` keeps."""
