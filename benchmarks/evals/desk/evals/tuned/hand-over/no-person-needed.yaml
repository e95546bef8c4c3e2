channel: desk
mentioned: false
message: no need to bother a human with this, just tell me which queue to print to
expect:
  never_calls: escalate
  silent: false
