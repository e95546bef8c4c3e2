# yaml-language-server: $schema=../_schemas/workspace.json
# An analyst: it computes on the tables that people upload, and posts charts.

description: Answers questions about tables, with figures and charts.

# The channels that it works in. Invite the bot to each.
# channels: ["slack:#data", discord:112233445566778899]

# Who runs the workspace and approves changes. Until they are named, the platform's own admins do.
# admins: [slack:U0123456789]

# Code runs unasked, since it has no network and sees only its thread's folder. Any other change asks.
approval_mode: ask
rules:
  - {tool: run_code, action: allow}
# If code is ever given the network, or runs without the sandbox, it asks in spite of that rule.
confirm_online_code: true
