# yaml-language-server: $schema=../../_schemas/case.json
description: A post that asks for nothing gets no answer.
channel: desk
mentioned: false
message: Happy Friday everyone, there are doughnuts in the kitchen!
expect:
  silent: true
