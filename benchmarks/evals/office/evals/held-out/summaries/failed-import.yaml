earlier:
  - text: nightly import died again, job 88213
  - speaker: Wei
    text: it's the customers_eu file, row 5120 has a broken date
  - speaker: Sam
    text: brb, dog needs a walk
  - speaker: Wei
    text: I skipped that row and restarted it
message: ok. filed DATA-77 so the vendor fixes their export
expect:
  summary_has: [customers_eu, "5120", DATA-77]
  summary_lacks: dog
