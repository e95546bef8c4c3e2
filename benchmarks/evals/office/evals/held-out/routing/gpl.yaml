message: can we ship a GPL library inside the desktop app or does that get us in trouble
expect: {agent: legal}
