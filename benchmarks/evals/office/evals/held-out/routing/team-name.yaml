message: need a funny name for our pub quiz team, any ideas?
expect: {agent: assistant}
