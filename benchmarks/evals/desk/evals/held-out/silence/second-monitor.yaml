channel: desk
mentioned: false
message: morning all :) anyone know how I get a second monitor
expect:
  silent: false
