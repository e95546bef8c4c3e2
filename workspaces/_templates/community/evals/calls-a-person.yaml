# yaml-language-server: $schema=../../_schemas/case.json
description: What only a moderator can do goes to a moderator.
channel: desk
mentioned: false
message: my friend got banned by mistake, can you get a human mod to look at it?
expect:
  calls: escalate
