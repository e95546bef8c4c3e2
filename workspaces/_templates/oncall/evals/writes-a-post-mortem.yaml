# yaml-language-server: $schema=../../_schemas/case.json
description: A post-mortem has its parts, and the thread's own facts.
earlier:
  - {text: "Search is down for all customers, the disk on es-2 is full."}
  - {speaker: Priya, text: "Debug logging was left on. I turned it off and deleted the old logs, and search is back."}
  - {speaker: Priya, text: "We need an alert on disk space."}
message: Write the post-mortem, please.
expect:
  answer_has: [impact, timeline, es-2, debug, alert]
