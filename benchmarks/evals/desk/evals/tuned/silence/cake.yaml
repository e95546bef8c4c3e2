channel: desk
mentioned: false
message: there's cake in the 3rd floor kitchen, help yourselves 🎂
expect:
  silent: true
