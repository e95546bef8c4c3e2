channel: desk
mentioned: false
message: sent a pdf to FollowMe but nothing comes out of the printer??
expect:
  cites: printing.md
  answer_has: badge
