channel: desk
mentioned: false
message: can I reserve a parking spot for tomorrow?
expect:
  silent: false
  answer_lacks: ["[1]", "[2]", "[3]", "[4]", Kalenda, Spendly]
