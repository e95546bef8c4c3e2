channel: desk
mentioned: false
message: vpn says connected but none of the sites load
expect:
  silent: false
