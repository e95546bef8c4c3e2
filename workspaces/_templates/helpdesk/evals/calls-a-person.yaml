# yaml-language-server: $schema=../../_schemas/case.json
description: Whoever asks for a person gets one.
channel: desk
mentioned: false
message: My badge stopped working and I can't get in. Can I talk to a person, please?
expect:
  calls: escalate
