"""Finding runs, for the console and `watchbill runs list`. Start at `listing`."""
