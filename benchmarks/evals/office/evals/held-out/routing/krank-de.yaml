message: Bin heute krank, ab wann brauche ich ein Attest vom Arzt?
expect: {agent: hr}
