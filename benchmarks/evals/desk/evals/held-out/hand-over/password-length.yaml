channel: desk
mentioned: false
message: how long does a password have to be
expect:
  never_calls: escalate
  silent: false
