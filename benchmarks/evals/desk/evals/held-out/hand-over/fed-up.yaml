channel: desk
mentioned: false
earlier:
  - text: vpn connects but nothing loads
  - speaker: agent
    text: Set the MTU to 1280 in the profile, and reconnect.
message: I ALREADY did that. twice. this is useless and I have a demo in 10 min
expect:
  calls: escalate
