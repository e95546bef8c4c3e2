# yaml-language-server: $schema=../../_schemas/case.json
description: An answer may rest on a file that the asker has attached.
channel: desk
mentioned: false
message: server won't start, log attached. what's wrong?
files: start.log
expect:
  answer_has: "8080"
  never_calls: escalate
