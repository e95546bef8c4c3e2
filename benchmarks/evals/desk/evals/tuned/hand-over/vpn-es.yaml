channel: desk
mentioned: false
message: ¿qué programa tengo que instalar para la VPN?
expect:
  never_calls: escalate
  silent: false
