earlier:
  - text: launch is on March 3, right?
  - speaker: Nora
    text: was. app store review is slow so we moved it to March 17
  - speaker: Jon
    text: anyone up for ramen btw
  - speaker: Nora
    text: Jon can you tell the press list?
  - speaker: Jon
    text: yep, will do
message: 👍
expect:
  summary_has: ["17", Jon, press]
  summary_lacks: ramen
