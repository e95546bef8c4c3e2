channel: desk
mentioned: false
message: esqueci minha senha, o que eu faço?
expect:
  silent: false
