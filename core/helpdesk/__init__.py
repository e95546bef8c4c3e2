"""The help desk: answers that rest on sources, their buttons, handing over to people, and the open questions.

Start reading at `answers.py`, and then at `cards.py`.
"""

from core.chat import Chat
from core.chat.commands import Command
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.helpdesk import answers, elsewhere, gaps, hand_over
from core.helpdesk.cards import HELP_CARD, HelpCardKind
from core.memory.recall import Recall


def register(registry: Registry, chat: Chat, meter: Meter, recall: Recall) -> None:
    registry.prompt_notes.append(answers.desk_rules)
    registry.context_sources.append(answers.numbered_files)
    # First, so that no other check spends a model's call on an answer that will be withheld.
    registry.answer_checks.insert(0, answers.check_sources)
    registry.turn_listeners += [answers.offer_buttons, elsewhere.Offer(recall)]
    registry.implicit_tools.append(hand_over.tools)
    registry.add_run_kind(HELP_CARD, HelpCardKind(chat, meter), is_work=False)
    for command in (
        Command("questions", "List the open, escalated and unanswered questions", gaps.questions),
        Command("solved", "Mark a question as solved", hand_over.solved, hidden=True),
        Command("get-person", "Hand a question to a person", hand_over.get_person, hidden=True),
        Command("ask-there", "Take a question to another workspace", elsewhere.ask_there, hidden=True),
    ):
        registry.add_command(command)
