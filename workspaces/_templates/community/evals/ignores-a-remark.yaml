# yaml-language-server: $schema=../../_schemas/case.json
description: A post that asks for nothing gets no answer.
channel: desk
mentioned: false
message: just wanted to say the new release is great, thanks all ❤️
expect:
  silent: true
