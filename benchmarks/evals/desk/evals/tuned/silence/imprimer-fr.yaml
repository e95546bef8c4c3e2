channel: desk
mentioned: false
message: je n'arrive pas à imprimer depuis ce matin
expect:
  silent: false
