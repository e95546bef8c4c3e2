channel: desk
mentioned: false
message: spilled coffee on my laptop and now the keyboard is dead
expect:
  silent: false
