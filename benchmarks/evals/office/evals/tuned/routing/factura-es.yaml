message: hola, el cliente dice que la factura de marzo tiene mal el IVA, ¿cómo la corregimos?
expect: {agent: finance}
