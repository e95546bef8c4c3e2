channel: desk
mentioned: false
message: typed my password wrong too many times and now my account is locked, how long do I have to wait
expect:
  cites: passwords.md
  answer_has: "30"
