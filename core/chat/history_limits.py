"""How much of a thread is read from a platform."""

JOINING_MESSAGES = 200
"""Ahead of the message that brings the bot into a thread."""
THREAD_MESSAGES = 5000
"""When a whole thread is read, as for its summary."""
_PAST_THE_LIMIT = 200


def messages_read(before: str | None) -> int:
    """How many of the latest messages `Surface.read_thread` gives, beside the thread's first.

    A whole thread is read a little past its limit, so that one which is too long is seen to be.
    """
    return JOINING_MESSAGES if before else THREAD_MESSAGES + _PAST_THE_LIMIT
