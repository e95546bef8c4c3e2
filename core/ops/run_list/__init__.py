"""Finding runs and reading one, for the console and `watchbill runs list`. Start at `listing` or `detail`."""
