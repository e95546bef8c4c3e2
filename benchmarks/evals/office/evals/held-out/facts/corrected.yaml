earlier:
  - speaker: Wei
    text: backups are kept for 30 days
  - speaker: Mia
    text: not anymore, we raised it to 90 days last month
  - speaker: Wei
    text: oh right. is it raining out there btw
message: good to know
expect:
  facts_have: [backup, "90"]
  facts_lack: raining
