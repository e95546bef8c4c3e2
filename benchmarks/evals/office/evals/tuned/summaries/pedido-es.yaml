earlier:
  - text: el pedido 55871 sigue sin salir del almacén
  - speaker: Rosa
    text: falta stock en Valencia, lo mandamos desde Bilbao
  - speaker: Iker
    text: por cierto, ¿alguien viene al karaoke?
  - speaker: Rosa
    text: yo aviso al cliente
message: vale, gracias
expect:
  summary_has: ["55871", Bilbao, Rosa]
  summary_lacks: karaoke
