channel: desk
mentioned: false
message: FYI the printer on 2 is working again, they swapped the toner this morning
expect:
  silent: true
