earlier:
  - speaker: Ola
    text: staging moves to cluster blue-2 on Monday
  - speaker: Pat
    text: I'll update the DNS
  - speaker: Ola
    text: my train is late again, sigh
  - speaker: Pat
    text: the old cluster stays up for 14 days
message: what do we do with the cron jobs?
expect:
  summary_has: [blue-2, Pat, "14", cron]
  summary_lacks: train
