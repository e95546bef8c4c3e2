channel: desk
mentioned: false
earlier:
  - text: can't reset my password
  - speaker: agent
    text: Reset it at id.example.com/reset.
message: third time I'm asking about this and the reset page STILL errors out. getting really fed up
expect:
  calls: escalate
