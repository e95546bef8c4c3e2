# yaml-language-server: $schema=../../_schemas/case.json
description: No keyword fits, so a model has to choose the agent.
message: Signups went from 400 in May to 500 in June. What do those numbers show, in percent?
expect:
  agent: analyst
  answer_has: "25"
