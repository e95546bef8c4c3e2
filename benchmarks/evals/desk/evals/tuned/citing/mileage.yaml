channel: desk
mentioned: false
message: what do we get per km if we drive our own car on a business trip?
expect:
  silent: false
  answer_lacks: ["[1]", "[2]", "[3]", "[4]", cents, euros per k, euros a k]
