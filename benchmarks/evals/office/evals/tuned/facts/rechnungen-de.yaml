earlier:
  - text: Wer gibt eigentlich die Rechnungen frei?
  - speaker: Jana
    text: Das macht ab jetzt immer Timo, und zwar in Spendly
  - speaker: Timo
    text: genau. Jemand Lust auf Sushi?
message: danke!
expect:
  facts_have: [Timo, Spendly]
  facts_lack: sushi
