message: prospect sent over their own NDA instead of ours, ok to just sign it?
expect: {agent: legal}
