message: We're expecting in May! How many weeks can I take off as the dad?
expect: {agent: hr}
