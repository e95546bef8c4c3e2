"""How much of a thread is read from a platform."""

JOINING_MESSAGES = 200
"""Ahead of the message that brings the bot into a thread."""
THREAD_MESSAGES = 5000
"""When a whole thread is read, as for its summary."""


def messages_read(before: str | None) -> int:
    """How many of the latest messages `Surface.read_thread` gives, beside the thread's first."""
    return JOINING_MESSAGES if before else THREAD_MESSAGES
