"""The people of one conversation. They repeat a press only if it failed before their eyes, and never a message."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.chaos.script import APPROVERS, BYSTANDER, CALL, WORD, wording

GLANCE_SECONDS = 0.25
_FIRST, _SECOND = APPROVERS
# Each inner list is pressed at the same moment.
_PRESSES = {
    "approved": [[("Approve", _FIRST)]],
    "denied": [[("Deny", _FIRST)]],
    "pressed twice": [[("Approve", _FIRST), ("Approve", _FIRST)]],
    "pressed by two": [[("Approve", _FIRST), ("Approve", _SECOND)]],
    "disputed": [[("Approve", _FIRST), ("Deny", _SECOND)]],
    "pressed by a bystander": [[("Approve", BYSTANDER)], [("Deny", _SECOND)]],
}


@dataclass
class Record:
    """What people did, and what the tool's server saw."""

    effects: list
    """The arguments of each call that ran."""
    asked: dict = field(default_factory=dict)
    """The thread of each question."""
    approved: dict = field(default_factory=dict)
    """How many effects there had been when an approver first pressed Approve, by call."""
    counts: Counter = field(default_factory=Counter)

    @property
    def calls(self):
        """The calls that ran for conversations, in order."""
        return [arguments["change"] for arguments in self.effects if CALL.match(arguments["change"])]


class People:
    def __init__(self, conversation, platform, mind, record):
        self._conversation, self._platform, self._mind, self._record = conversation, platform, mind, record
        self._handled = []

    async def talk(self):
        conversation, thread = self._conversation, None
        for question, form in conversation.questions:
            text = wording(question, form)
            if thread is None:
                thread = await self._platform.begin(text, conversation.channel, conversation.person)
            else:
                await self._platform.add(text, thread, conversation.person, mention=question % 10 == 2)
            self._record.asked[question] = thread
            interrupts = conversation.kind == "interrupting" and form == "long"
            await self._attend(thread, question, whole=not interrupts)

    async def _attend(self, thread, question, whole):
        """Until the answer has begun or, if `whole`, until the thread is at rest."""
        while True:
            await asyncio.sleep(GLANCE_SECONDS)
            shown = self._platform.read(thread)
            for card in shown:
                if card.buttons and not any(card.source is source for source in self._handled):
                    await self._handle(card)
            words = [m[0] for each in shown for m in WORD.finditer(each.text) if int(m[1]) == question]
            at_rest = not any(each.buttons or each.unfinished for each in shown)
            if words and (
                not whole or (at_rest and any(a[-1] in words for a in self._mind.answers[question]))
            ):
                return

    async def _handle(self, card):
        asker = self._conversation.person
        if "Approve" in card.buttons:
            rounds = _PRESSES[self._conversation.kind]
        elif "It did not" in card.buttons:
            ran = {"change": CALL.search(card.text)[0]} in self._record.effects
            rounds = [[("It took effect" if ran else "It did not", asker)]]
        elif "Retry" in card.buttons:
            rounds = [[("Retry", asker)]]
        else:
            return
        self._handled.append(card.source)
        for presses in rounds:
            await asyncio.gather(*(self._press(card, label, person) for label, person in presses))

    async def _press(self, card, label, person):
        record = self._record
        while label in card.source.buttons:
            if label == "Approve" and person in APPROVERS:
                record.approved.setdefault(CALL.search(card.text)[0], len(record.calls))
            record.counts[f"presses of “{label}”"] += 1
            if await self._platform.press(card, label, person):
                return
            record.counts["presses that had to be repeated"] += 1
            await asyncio.sleep(1)
