channels: ["slack:#incidents"]
mcp:
  servers:
    checkout:
      url: ${CHECKOUT_URL:-http://127.0.0.1:8900/mcp}
triggers:
  alerts:
    webhook: {secret: ALERTS_TOKEN}
    channel: "slack:#incidents"
    prompt: Find the cause of this alert. If a tool can fix it, say why and call it.
