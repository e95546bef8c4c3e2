earlier:
  - speaker: Pat
    text: stuck in traffic, 10 min late
  - speaker: Ines
    text: no worries
  - speaker: Raj
    text: my headset battery died lol
message: see you in a bit
expect:
  facts_lack: [traffic, late, headset, Pat, Raj]
