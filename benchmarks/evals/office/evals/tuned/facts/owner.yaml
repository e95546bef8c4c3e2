earlier:
  - text: who owns billing now that Tom left?
  - speaker: Priya
    text: me, I took over the billing service for good
  - speaker: Sam
    text: brb coffee
message: great thx
expect:
  facts_have: [Priya, billing]
  facts_lack: coffee
