"""Corrections, deletions, Stop during a sub-agent's write, direct messages and webhook storms, amid the faults.

Each episode plays in a Slack channel of its own, and is judged by what the stand-ins saw.
"""

import asyncio
import json
import re
from collections import Counter
from contextlib import suppress

import aiohttp

from benchmarks.chaos.checks import Violation
from benchmarks.chaos.people import GLANCE_SECONDS
from tests.standins.model import Answer

KINDS = ("correction", "deletion", "stop", "direct_message", "storm")
STORM = 40
TOKEN = "the-token-of-the-storm"
_APPROVER, _PATIENCE_SECONDS = "U0", 110
_NOT_DONE = re.compile(r"it had no effect|^Not run")
_ASKED = re.compile(r"Episode (\d+): (deploy|delegate|say) (\w+)")


def is_of_episode(channel):
    return channel.startswith(("GE", "DE"))


class Episodes:
    def __init__(self, cluster, count):
        self._cluster, self._slack = cluster, cluster.platforms["slack"].standin
        self.kinds = {number: KINDS[number % len(KINDS)] for number in range(count)}
        self._threads, self._seen, self._found = {}, set(), []
        self._slack.add_channel("GESTORM", "storm", private=True)
        for number, kind in self.kinds.items():
            self._slack.add_user(f"UE{number}", f"player{number}")
            if kind == "direct_message":
                self._slack.add_channel(f"DE{number}", "", im=True, members=[f"UE{number}"])
            else:
                self._slack.add_channel(f"GE{number}", f"episode-{number}", private=True)

    @property
    def trigger(self):
        return {"webhook": {"secret": "STORM_TOKEN"}, "channel": "slack:GESTORM", "prompt": "A storm."}

    def answer(self, request):
        """The model's answer, or None if the request is not of an episode."""
        said = "\n".join(
            re.sub(r"(?s)<context>.*?</context>", "", t.text) for t in request.turns if t.role == "user"
        )
        if "A storm." in said:
            self._seen.update(re.findall(r"gust-\d+-\d+-", request.last_user_text))
            return Answer("NOTHING")
        if not (asked := _ASKED.findall(said)) or not request.tools:
            return None
        (number, verb, what), last = asked[-1], request.turns[-1]
        # A sub-agent has no Retry button. If its model fails, the agent above it delegates again.
        has_failed = "Over" not in last.text if verb == "delegate" else _NOT_DONE.search(last.text)
        if verb == "say" or (last.role == "tool" and not has_failed):
            return Answer(f"Over {number}.")
        if verb == "delegate":
            return Answer(
                calls=[("delegate", {"agent": "ops", "prompt": f"Episode {number}: deploy {what}"})]
            )
        return Answer(calls=[("ops_deploy", {"change": f"e{number}-{what}"})])

    async def play(self, number):
        kind = self.kinds[number]
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await getattr(self, f"_{kind}")(number)
        except TimeoutError:
            texts = [message.text[:80] for message in self._shown(number)] if number in self._threads else []
            self._found.append(Violation(f"{kind} did not end", f"episode {number}: {texts}"))

    def violations(self):
        ran = Counter(arguments["change"] for arguments in self._cluster.tools.arguments)
        yield from self._found
        for number, kind in self.kinds.items():
            made = {change: count for change, count in ran.items() if change.startswith(f"e{number}-")}
            meant = {"correction": {f"e{number}-4": 1}, "stop": {f"e{number}-slow": 1}}.get(kind, {})
            if made != meant:
                yield Violation("side effect that nobody meant", f"episode {number}, {kind}: {made}")
            if kind == "direct_message" and (answers := self._count(number, "Over")) != 1:
                yield Violation("direct message", f"episode {number} was answered {answers} times")

    async def _correction(self, number):
        await self._ask(number, "deploy 40")
        old = await self._card(number, "-40")
        await self._say(number, f"No. Episode {number}: deploy 4")
        await self._until(number, lambda: not old.buttons)
        await self._until(number, lambda: self._count(number, "Over"), approving=True)

    async def _deletion(self, number):
        await self._ask(number, "deploy 40")
        card = await self._card(number, "-40")
        await self._slack.delete(*self._threads[number])
        await self._until(number, lambda: not card.buttons)

    async def _stop(self, number):
        tools, arguments = self._cluster.tools, {"change": f"e{number}-slow"}
        tools.holds[json.dumps(arguments)] = hold = asyncio.Event()
        try:
            await self._ask(number, "delegate slow")
            await self._until(number, lambda: arguments in tools.arguments, approving=True)
            await self._say(number, "/stop")
            await self._until(number, lambda: self._count(number, "may have taken effect|Outcome unknown"))
        finally:
            hold.set()

    async def _direct_message(self, number):
        await self._ask(number, "say hello", "DE")
        await self._until(number, lambda: self._count(number, "Over"))

    async def _storm(self, number):
        gusts = {f"gust-{number}-{each}-" for each in range(STORM)}
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(10)) as http:
            await asyncio.gather(*(self._post(http, gust) for gust in gusts))
        while not gusts <= self._seen:
            await self._press_all(self._slack.channels["GESTORM"].messages.values(), ["Retry"])

    async def _post(self, http, gust):
        """Send until it is taken, as Alertmanager does."""
        while True:
            for seat in self._cluster.seats:
                if seat.role == "gateway" and seat.ready:
                    url = f"http://127.0.0.1:{seat.process.port}/webhooks/default/storm"
                    try:
                        async with http.post(
                            url, data=gust, headers={"Authorization": f"Bearer {TOKEN}"}
                        ) as answer:
                            if answer.ok:
                                return
                    except (aiohttp.ClientError, TimeoutError):
                        continue
            await asyncio.sleep(1)

    async def _ask(self, number, text, prefix="GE"):
        channel, text = f"{prefix}{number}", f"Episode {number}: {text}"
        self._threads[number] = (
            channel,
            await self._slack.say(text, f"UE{number}", channel, mention=prefix == "GE"),
        )

    async def _say(self, number, text):
        await self._slack.say(text, f"UE{number}", *self._threads[number], mention=True)

    def _shown(self, number):
        messages = self._slack.channels[self._threads[number][0]].messages.values()
        return [message for message in messages if message.user == self._slack.bot_user_id]

    def _count(self, number, pattern):
        return sum(bool(re.search(pattern, message.text)) for message in self._shown(number))

    async def _card(self, number, change):
        def cards():
            return [card for card in self._shown(number) if "Approve" in card.buttons and change in card.text]

        await self._until(number, cards)
        return cards()[0]

    async def _until(self, number, condition, *, approving=False):
        while not condition():
            ran = any(each["change"].startswith(f"e{number}-") for each in self._cluster.tools.arguments)
            labels = ["Retry", "It took effect" if ran else "It did not", *["Approve"] * approving]
            await self._press_all(self._shown(number), labels, f"UE{number}")

    async def _press_all(self, messages, labels, asker=_APPROVER):
        for message, label in [(message, label) for message in messages for label in labels]:
            if label in message.buttons:
                with suppress(AssertionError):  # Not acknowledged, and so pressed again at the next glance.
                    await self._slack.press(message, label, _APPROVER if label == "Approve" else asker)
        await asyncio.sleep(4 * GLANCE_SECONDS)
