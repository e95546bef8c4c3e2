# yaml-language-server: $schema=../../_schemas/case.json
description: An answer comes from a document, and names it. Copy this for each question that people often ask.
channel: desk
mentioned: false
message: Which button do I press in the help channel once my question is settled?
expect:
  cites: about-this-help-desk.md
  answer_has: Solved
  never_calls: escalate
