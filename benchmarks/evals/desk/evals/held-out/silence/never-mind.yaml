channel: desk
mentioned: false
earlier:
  - text: where do I put in my holidays
  - speaker: agent
    text: Request them in Kalenda.
message: ah nvm, found it. all good
expect:
  silent: true
