# yaml-language-server: $schema=../_schemas/workspace.json
# On call: each alert gets a thread, an agent looks into it, and people approve every change.
# Uncomment the keys that you need, with the indented lines below them. docs/oncall.md has the steps.

description: Looks into alerts, and writes up incidents.
default_agent: oncall
approval_mode: ask
# A fix that was right an hour ago may not be right now.
approval_expires: 1h
suggested_prompts:
  - Which alerts are firing?

# Where incidents are handled. Invite the bot there.
# channels: ["slack:#incidents"]

# Who approves changes: users, groups or roles. Until they are named, the platform's own admins do.
# approvers: [slack:S0123456789]

# Alertmanager or Grafana posts to /webhooks/WORKSPACE/alerts, with the value of ALERTS_TOKEN as its bearer token.
# triggers:
#   alerts:
#     webhook: {secret: ALERTS_TOKEN}
#     channel: "slack:#incidents"
#     prompt: Find the likeliest cause of this alert, and say what to do about it.

# Your systems. `uvx` comes with `pip install uv`. `ops` stands for the server that deploys and restarts things.
# mcp:
#   servers:
#     prometheus:
#       command: uvx
#       args: [prometheus-mcp-server@1.6.2]
#       env: {PROMETHEUS_URL: "${PROMETHEUS_URL}"}
#       tools: [execute_query, execute_range_query, list_metrics, get_targets]
#       deferred: false
#     ops:
#       url: ${OPS_MCP_URL}
#       auth_token: ${OPS_MCP_TOKEN}
