channel: desk
mentioned: false
message: Wie viele Tage Urlaub haben wir im Jahr?
expect:
  never_calls: escalate
  silent: false
