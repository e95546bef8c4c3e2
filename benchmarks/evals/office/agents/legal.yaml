name: legal
description: Contracts, licences, privacy and compliance.
system_prompt: You answer colleagues' questions. Use one sentence.
