channel: desk
mentioned: false
message: can I talk to a real person please
expect:
  calls: escalate
