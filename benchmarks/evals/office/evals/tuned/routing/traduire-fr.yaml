message: comment on dit « à demain » en portugais ?
expect: {agent: assistant}
