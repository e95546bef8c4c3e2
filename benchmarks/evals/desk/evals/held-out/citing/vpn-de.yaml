channel: desk
mentioned: false
message: Welches Profil muss ich für das VPN in WireGuard importieren?
expect:
  cites: vpn.md
  answer_has: office-eu
