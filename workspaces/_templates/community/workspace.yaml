# yaml-language-server: $schema=../_schemas/workspace.json
# A support forum for a big public server, where anyone may turn up.

description: Answers the community's questions.

# The forums and channels in which it answers every new question, by id.
# It sets a forum's tags Answered, Unanswered, Escalated and Solved, if they exist and it may manage threads there.
# listen: [discord:556677889900112233]

# The server or the other channels in which it answers when it is mentioned.
# channels: [discord:112233445566778899]

# The role that is pinged when someone needs a person. Until it is named, the admins are.
# escalate_to: [discord:334455667788990011]

# What it answers from, beside the files in a knowledge folder. Anyone on the server can learn all of it.
# knowledge:
#   docs: {site: "https://docs.example.com/"}

# Who runs the workspace, and who may /block and /unblock people: users or roles.
# Until admins are named, the server's own admins are.
# admins: [discord:223344556677889900]
# moderators: [discord:334455667788990011]

# Only these users or roles may use the bot. Left out, everyone may.
# members: [discord:445566778899001122]

direct_messages: false

# Nothing may be changed, by any agent.
approval_mode: plan

# Whose words may become facts and notes that others are shown. Add your moderators.
memory: {writers: []}

# For one person in one channel. Requests beyond that wait their turn.
requests_per_minute: 5

# For one turn, and for a UTC day. A model whose price is not known is held to the token caps alone.
limits: {steps: 8, tokens: 100000, seconds: 180}
budgets:
  workspace: {cost: 10, tokens: 5000000}
  person: {cost: 0.5, tokens: 200000}
