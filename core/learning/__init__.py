"""Learning under tests: `/learn` drafts a lesson from a thread, tries it on the cases, and asks an admin.

Start reading at `kind.py`. How a learned skill reaches a prompt is in `core/content/skills`. A learned answer is a
document like any other.
"""

from core.chat import Chat
from core.chat.commands import Command
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.evals.evaluator import Evaluator
from core.learning import commands, listing, store
from core.learning.kind import LearnKind
from core.learning.lesson import LEARN
from core.safety.audit import Audit


def register(registry: Registry, chat: Chat, meter: Meter, audit: Audit, evaluator: Evaluator) -> None:
    registry.add_run_kind(LEARN, LearnKind(chat, meter, evaluator), asks=True)
    registry.erasers.append(store.erase)
    for command in (
        Command("learn", "Draft a skill or a help answer from this thread", commands.learn, "[HINT]"),
        Command("learn-decide", "Learn a draft, or discard it", commands.Decide(audit), hidden=True),
        Command(
            "learned", "List, show, undo or export what was learned", listing.Learned(audit), listing.USAGE
        ),
    ):
        registry.add_command(command)
