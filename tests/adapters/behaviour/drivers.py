"""One person in one conversation, on each surface, behind the same few verbs."""

import asyncio
import os

from tests.harness import GENERAL, until
from tests.standins import discord_world


class Driver:
    def __init__(self, install):
        self.install = install
        self.thread = self.process = None

    async def start(self):
        self.process = await self.install.start()

    async def kill(self):
        await self.process.kill()

    async def _requests(self):
        return len(await self.install.rows("SELECT FROM runs WHERE kind IN ('turn', 'command')"))

    async def _stored(self, action):
        before = await self._requests()
        await action

        async def one_more():
            return await self._requests() > before

        await until(one_more, 60)

    async def send(self, text, mention=False):
        """Returns once it is stored. The first message always mentions the bot."""
        await self._stored(self._send(text, mention or self.thread is None))

    async def say(self, text, mention=False):
        await self.send(text, mention)
        await self.install.settled()

    async def press(self, label, answers=None):
        """`answers` fill in the button's form, by label and in order."""
        await self._stored(self._press(label, answers))
        await self.install.settled()

    async def command(self, line):
        """What the person sees in answer."""
        await self._stored(self._command(line))
        await self.install.settled()
        return self._private()

    @property
    def shown(self):
        return "\n".join(self.messages)

    def is_streaming(self):
        return any(self.messages)


class Slack(Driver):
    def __init__(self, install, slack):
        super().__init__(install)
        self.slack = slack
        install.env |= slack.env

    @property
    def messages(self):
        return [message.text for message in self.slack.replies(GENERAL, self.thread)]

    async def buttons(self):
        return [label for message in self.slack.replies(GENERAL, self.thread) for label in message.buttons]

    async def _send(self, text, mention):
        ts = await self.slack.say(text, thread_ts=self.thread, mention=mention)
        self.thread = self.thread or ts

    async def deliver_again(self):
        for envelope in self.slack.envelopes(GENERAL, self.thread):
            await self.slack.deliver(envelope, retry=1)

    async def _press(self, label, answers):
        if label == "Stop":
            await self.slack.press_stop(self.thread)
            return
        cards = await until(
            lambda: [m for m in self.slack.replies(GENERAL, self.thread) if label in m.buttons]
        )
        await self.slack.press(cards[-1], label)
        if answers:
            view = self.slack.views[-1]
            inputs = {block["label"]["text"]: block for block in view.blocks if block["type"] == "input"}
            values = {}
            for asked, answer in answers.items():
                options = {o["text"]["text"]: o["value"] for o in inputs[asked]["element"].get("options", ())}
                values[inputs[asked]["block_id"]] = options.get(answer, answer)
            await self.slack.submit(view, values)

    async def _command(self, line):
        await self.slack.slash(line)

    def _private(self):
        return self.slack.ephemerals[-1].text


class Discord(Driver):
    def __init__(self, install, discord):
        super().__init__(install)
        self.discord = discord
        install.env |= discord.env

    @property
    def messages(self):
        return self.discord.texts(self.thread)

    async def buttons(self):
        return [label for said in self.discord.replies(self.thread) for label in said.buttons]

    async def _send(self, text, mention):
        message_id = self.discord.say(text, self.thread or discord_world.GENERAL, mention=mention)
        self.thread = self.thread or message_id

    async def deliver_again(self):
        self.discord.announce(self.discord.messages[self.thread])

    async def _press(self, label, answers):
        press = await self.discord.press(await self.discord.card(self.thread, label), label)
        if answers:
            await self.discord.submit(press, answers)

    async def _command(self, line):
        self._interaction = await self.discord.slash(line)

    def _private(self):
        return self._interaction.text


class Terminal(Driver):
    """`watchbill chat` with a pipe on its input. It prints each output once, when that is complete."""

    def __init__(self, install):
        super().__init__(install)
        self._pipe, self._keyboard, self._screens = install.folder / "keyboard", None, []
        os.mkfifo(self._pipe)

    async def start(self):
        self._keyboard = self._pipe.open(
            "r+b", buffering=0
        )  # Opened only to write, it would wait for a reader.
        self.process = await self.install.launch("chat", stdin=self._pipe)
        self._screens.append(self.process.log_file.with_suffix(".out"))

    async def kill(self):
        if self.process:
            await self.process.kill()
            self._keyboard.close()

    @property
    def messages(self):
        shown = "".join(screen.read_text() for screen in self._screens)
        return [line.removeprefix("assistant: ") for line in shown.splitlines()]

    def is_streaming(self):
        return self.install.model.requests

    async def buttons(self):
        """What is printed stays, so these are the buttons that typing can still reach."""
        query = "SELECT content FROM outbox JOIN runs ON id = run_id WHERE finished_at IS NULL"
        cards = [row["content"] for row in await self.install.rows(query) if row["content"]]
        return [button["label"] for card in cards for button in card.get("buttons", ())]

    async def _send(self, text, mention=False):
        await asyncio.to_thread(self._keyboard.write, f"{text}\n".encode())

    async def _press(self, label, answers):
        assert f"] {label}" in self.shown
        await self._send("\n".join([label, *(answers or {}).values()]))

    async def _command(self, line):
        await self._send(f"/{line}")

    def _private(self):
        return self.shown
