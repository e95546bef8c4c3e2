"""The servers that Watchbill fetches and runs by itself when it is given none."""
