# yaml-language-server: $schema=../_schemas/workspace.json
# Every key is optional. Remove the "# " before those that you need.

description: ""

# The channels that this workspace serves, by id or by name. All others go to `default`.
# channels: [slack:C0123456789, "slack:#incidents"]

# Who answers when nothing points to another agent. Left out, it is the built-in
# assistant or, if the workspace has just one agent, that one.
# default_agent: developer

# A help desk: channels in which it answers without a mention, and who is pinged when someone needs a person.
# listen: ["slack:#it-help"]
# escalate_to: [slack:S0CCCCCCC]
# remind_after: 1h

# Documents that are synced, beside those in the knowledge folder.
# knowledge:
#   handbook: {git: "https://git.example.com/hr/handbook.git", link: "https://wiki.example.com/${path}"}
#   product: {site: "https://docs.example.com/"}

# Up to four requests to offer in Slack's agent view and at the terminal.
# suggested_prompts: ["Is the api up?"]

# When a tool needs a person's approval: ask, accept-edits, guarded, plan or auto.
# approval_mode: ask

# Who runs the workspace, and who may approve tool calls: users, groups or roles.
# admins: [slack:U0AAAAAAA]
# approvers: [slack:U0BBBBBBB]

# Models by role, as openai:NAME, anthropic:NAME or local:NAME.
# `reasoning` and `fast` default to `agent`, and `agent` to the installation's model.
# models:
#   agent: anthropic:NAME
#   reasoning: anthropic:NAME
#   fast: openai:NAME
#   fallback: local:NAME

# Whether guest accounts, and people from other organisations, may use the agents.
# allow_guests: false
# allow_outsiders: false

# Which tool calls run unasked (allow), need approval (ask) or are refused (deny).
# rules: [{tool: deploy_*, arguments: {environment: prod*}, action: ask, approvals: 2}]
# approval_expires: 7d

# What one turn may spend, and what may be spent in a UTC day. Cost is in US dollars.
# limits: {steps: 50, tokens: 2000000, seconds: 1800}
# budgets: {workspace: {cost: 20}, person: {tokens: 5000000}}

# MCP servers. A .mcp.json beside this file works too. An agent gets one by naming it in `tools`.
# mcp:
#   servers:
#     wiki: {url: "https://wiki.example.com/mcp", auth_token: "${WIKI_TOKEN}"}

# Plugins to load from plugins/ or installed ones, their settings, and built-in things to turn off.
# plugins: {enabled: [], config: {}, disabled: [pages]}

# Git repositories. Each thread gets its own clones. `token` names a variable of the operator's.
# repositories:
#   app: {url: "https://git.example.com/team/app.git", token: GIT_TOKEN, test: make test}

# The only files that agents may use, and those that they may not, written as in .gitignore.
# allowed_paths: [src/, tests/]
# blocked_paths: [.env, "*.pem"]

# Whether commands may reach all that the bot's machine can, and the variables that an approved one may be lent.
# sandbox_network: false
# secrets: [GIT_TOKEN]

# Whether code and commands that can reach the network always ask, whatever the rules and the mode.
# confirm_online_code: false

# Language servers for code navigation. Python has one already.
# language_servers: {go: {command: [gopls], extensions: [.go]}}

# Whether passages of an agent's system prompt are removed from its replies.
# withhold_system_prompt: false

# Hosts that agents may fetch from unasked, and private ones that they may reach at all.
# web: {allowed_hosts: [docs.example.com], private_hosts: [wiki.internal]}

# Which older messages a turn is given, and what the workspace remembers.
# recall: {top_k: 8, message_range: 1, scope: workspace}
# memory: {scope: workspace, nightly_dream: true}

# How far agents may delegate, and how many tools may run in the background.
# subagents: {max_depth: 3, concurrency: 8}
# background: {limit: 10, timeout: 1h}

# Who may use it (left out, everyone), who may block people, and the bots whose alerts it answers.
# members: [slack:S0CCCCCCC]
# moderators: [slack:U0DDDDDDD]
# bots: [slack:B0EEEEEEE]
# direct_messages: true
# requests_per_minute: 60

# One of its public channels, to exchange messages with other workspaces there.
# teams: {channel: "slack:#incidents"}

# Work that starts by itself: at a time, on a webhook or a message, or when a source has news.
# triggers:
#   morning: {cron: "0 9 * * mon-fri", time_zone: Europe/Berlin, channel: "slack:#incidents", prompt: Sum up the night.}
