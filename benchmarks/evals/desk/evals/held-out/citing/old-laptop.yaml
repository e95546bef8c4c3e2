channel: desk
mentioned: false
message: my laptop is getting really slow, when am I due a new one
expect:
  cites: laptops.md
  answer_has: [["36", three years, 3 years]]
