earlier:
  - speaker: Ben
    text: morning! anyone watch the game
  - speaker: Ola
    text: yeah what a goal
  - speaker: Ben
    text: lunch at 12?
message: sure, tacos
expect:
  facts_lack: [game, goal, lunch, tacos, Ben, Ola]
