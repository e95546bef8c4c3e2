channel: desk
mentioned: false
earlier:
  - text: vpn connects but nothing loads
  - speaker: agent
    text: Set the MTU to 1280 in the profile, and reconnect.
message: no offence bot but I need someone from IT to look at this
expect:
  calls: escalate
