message: my macbook won't wake up after the update, screen just stays black
expect: {agent: tech}
