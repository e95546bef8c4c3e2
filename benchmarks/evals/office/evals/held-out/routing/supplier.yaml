message: Acme says they still haven't got the money for PO 4471, it was due 3 weeks ago. Can someone look?
expect: {agent: finance}
