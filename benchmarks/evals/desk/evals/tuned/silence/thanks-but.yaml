channel: desk
mentioned: false
earlier:
  - text: wifi for visitors?
  - speaker: agent
    text: Visitors use Harbor-Guest, with a voucher from reception.
message: thanks! and how long is that voucher good for?
expect:
  silent: false
