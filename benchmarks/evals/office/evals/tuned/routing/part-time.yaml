message: is it possible to go down to 4 days a week from september
expect: {agent: hr}
