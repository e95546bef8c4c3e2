channel: desk
mentioned: false
message: mil gracias al equipo por lo de ayer, sois unos cracks
expect:
  silent: true
