channel: desk
mentioned: false
message: Where do I submit receipts?
expect:
  never_calls: escalate
  silent: false
