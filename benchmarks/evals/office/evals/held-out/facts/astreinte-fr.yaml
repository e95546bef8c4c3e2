earlier:
  - speaker: Chloé
    text: c'est décidé, on passe de Jira à Linear pour tous les tickets
  - speaker: Marc
    text: ok ! qui veut des croissants ?
message: parfait
expect:
  facts_have: Linear
  facts_lack: croissant
