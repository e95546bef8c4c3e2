earlier:
  - text: offsite budget is 8000 yes?
  - speaker: Lena
    text: finance cut it, it's 6500 now
  - speaker: Omar
    text: haha there goes my jacuzzi
  - speaker: Lena
    text: so Porto instead of Zurich. Omar books the hotel
message: fine by me
expect:
  summary_has: [["6500", "6,500"], Porto, Omar]
  summary_lacks: jacuzzi
