# yaml-language-server: $schema=../_schemas/workspace.json
# A help desk: it answers from your documents with links, and hands over to a person.

description: Answers questions from the team's documents.

# The channels and forums in which it answers every new question, with no mention. Invite the bot to each.
# listen: ["slack:#it-help", discord:112233445566778899]

# Who is pinged when someone needs a person: users, groups or roles. Until they are named, the admins are.
# escalate_to: [slack:S0123456789]
remind_after: 1h

# Who runs the workspace, and hears of a sync that fails. Until they are named, the platform's own admins do.
# admins: [slack:U0123456789]

# Files in the knowledge folder are known at once. These sources are synced every hour.
# knowledge:
#   handbook:
#     git: https://git.example.com/hr/handbook.git
#     link: https://wiki.example.com/${page}
#   product:
#     site: https://docs.example.com/
