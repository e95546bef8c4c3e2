channel: desk
mentioned: false
message: Schönes Wochenende euch allen, bis Montag!
expect:
  silent: true
