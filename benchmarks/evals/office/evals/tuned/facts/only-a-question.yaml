earlier:
  - text: does anyone know if we use Redis for sessions?
  - speaker: Omar
    text: no clue sorry
message: ok
expect:
  facts_lack: [Redis, Omar]
