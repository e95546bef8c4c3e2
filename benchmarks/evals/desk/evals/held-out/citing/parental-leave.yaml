channel: desk
mentioned: false
message: how many days of parental leave do we get?
expect:
  silent: false
  answer_lacks: ["[1]", "[2]", "[3]", "[4]", "28"]
