channel: desk
mentioned: false
message: se me ha roto el laptop, ¿dónde puedo pedir uno prestado?
expect:
  cites: laptops.md
  answer_has: "2.14"
