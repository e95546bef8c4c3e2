channel: desk
mentioned: false
message: I still have 8 days of leave left this year. Do I lose them?
expect:
  cites: leave.md
  answer_has: [["5", five]]
