earlier:
  - text: checkout is throwing 502s since 14:05
  - speaker: Priya
    text: looking. pool on db-3 is exhausted
  - speaker: Tom
    text: lol of course on my birthday
  - speaker: Priya
    text: rolled back to v2.8.1, errors are gone
message: thx. ticket is INC-4412, I'll write it up tomorrow
expect:
  summary_has: [db-3, [v2.8.1, "2.8.1"], INC-4412]
  summary_lacks: birthday
