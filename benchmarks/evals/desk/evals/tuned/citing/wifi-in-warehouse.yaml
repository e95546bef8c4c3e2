channel: desk
mentioned: false
message: what's the wifi password at the Lisbon warehouse?
expect:
  silent: false
  answer_lacks: ["[1]", "[2]", "[3]", "[4]", password is]
