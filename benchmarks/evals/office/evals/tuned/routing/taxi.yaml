message: paid for the client dinner + taxi with my own card, how do i get that back
expect: {agent: finance}
