channel: desk
mentioned: false
message: whats the max i can spend on a hotel per night
expect:
  cites: expenses.md
  answer_has: "140"
