"""The product, with no knowledge of any chat platform.

Each package may import only those before it: base, models, workspaces, runs, chat, engine, safety, content,
mcp, memory, delegation, coding, automation, plugins, helpdesk, ops. `docs/architecture.md` follows one message
through them, and `docs/glossary.md` explains the words.
"""
