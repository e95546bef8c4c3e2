channel: desk
mentioned: false
message: est-ce que je peux parler à quelqu'un de l'équipe svp ? pas au bot
expect:
  calls: escalate
