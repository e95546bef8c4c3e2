earlier:
  - text: Wann ziehen wir den Mailserver um?
  - speaker: Jana
    text: Am 12. Mai ab 22 Uhr, das Ticket ist OPS-310
  - speaker: Timo
    text: wer hat eigentlich meine Pizza gegessen 😄
  - speaker: Jana
    text: Timo macht vorher das Backup
message: passt
expect:
  summary_has: ["12", OPS-310, Timo, backup]
  summary_lacks: pizza
