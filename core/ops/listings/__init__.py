"""What a viewer of the console is shown of approvals, questions, memory, agents and the audit.

Each module runs the queries of the chat commands that answer the same question, and returns only words that the
viewer may read. Start reading at `places.py`.
"""
