channel: desk
mentioned: false
earlier:
  - text: vpn connects but nothing loads
  - speaker: agent
    text: Set the MTU to 1280 in the profile, and reconnect.
message: Das hilft mir nicht, ich möchte bitte mit einem Menschen sprechen.
expect:
  calls: escalate
