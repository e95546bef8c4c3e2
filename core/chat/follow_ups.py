"""Whether a message without a mention, in a thread that the bot is in, is meant for the bot.

This goes by who speaks and to whom, and never by the words of one language. What is left in doubt, the agent judges.
"""

import re
from collections.abc import Collection
from itertools import islice
from typing import Literal

from core.chat.inputs import Message

Meant = Literal["yes", "perhaps", "no"]
_OPENING_WORD = re.compile(r"([\w.-]+)(\s*[,:，：])?")
_OPENING_WORDS = 3


def is_for_bot(
    message: Message, partner: str | None, others: Collection[str], agents: Collection[str], *, is_asker: bool
) -> Meant:
    """`partner` is who last spoke to the bot, unless people have talked among themselves since.

    `is_asker` says that the sender opened this thread at a help desk, where they may always ask again.
    """
    # People call someone by putting a comma or a colon after the name, perhaps behind a greeting.
    opening = islice(_OPENING_WORD.finditer(message.text), _OPENING_WORDS)
    called = {word[1].lower() for word in opening if word[2]}
    if not called.isdisjoint(agents):
        return "yes"
    if message.mentions_others or any(not called.isdisjoint(name.lower().split()) for name in others):
        return "no"
    if partner is None and not is_asker:
        return "no"
    return "yes" if partner == message.sender.key else "perhaps"
