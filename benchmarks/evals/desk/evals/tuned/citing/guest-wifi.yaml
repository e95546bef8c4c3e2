channel: desk
mentioned: false
message: got a customer coming in at 2, which wifi do they use?
expect:
  cites: wifi.md
  answer_has: Harbor-Guest
