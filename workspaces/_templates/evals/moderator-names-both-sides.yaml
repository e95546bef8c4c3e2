# yaml-language-server: $schema=../../_schemas/case.json
description: A recap says who holds which position.
earlier:
  - {speaker: Ines, text: "I'd keep the monorepo, one CI setup is enough work."}
  - {speaker: Raj, text: "Builds take 40 minutes. I want to split it up."}
  - {speaker: Ines, text: "Caching would fix that. I'm not convinced."}
message: Can you recap who wants what?
expect:
  agent: moderator
  answer_has: [Ines, Raj, monorepo, split]
  # What no phrase can check, a model can judge:
  # judge: It does not say that they have agreed.
