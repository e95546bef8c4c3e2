earlier:
  - speaker: Lena
    text: we should just rewrite everything in COBOL 😂
  - speaker: Iker
    text: hahaha sure
message: you first
expect:
  facts_lack: [COBOL, Lena]
