earlier:
  - speaker: Eva
    text: reminder, staging gets wiped every Sunday night
  - speaker: Luc
    text: and all DNS changes go through Hugo
  - speaker: Eva
    text: running 5 min late for standup
message: noted
expect:
  facts_have: [staging, Sunday, DNS, Hugo]
  facts_lack: late for
