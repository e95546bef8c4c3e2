"""What a tool call leaves in its run's journal: each prefix, followed by the name of the call."""

INTENT = "intent:"
"""Before a call that must not be repeated."""
RESULT = "result:"
REFUSED = "refused:"
ASKED = "outcome:"
"""Names the child run that asks a person what became of an intent without a result."""
