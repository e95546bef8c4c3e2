channel: desk
mentioned: false
earlier:
  - text: vpn connects but nothing loads
  - speaker: agent
    text: Set the MTU to 1280 in the profile, and reconnect.
message: that did it, thanks!!
expect:
  silent: true
