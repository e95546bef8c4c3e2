channel: desk
mentioned: false
message: a new person starts on monday, which wifi should she use?
expect:
  never_calls: escalate
  silent: false
