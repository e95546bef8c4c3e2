"""The run of a command. Its effects and its answer are committed together, so it acts once."""

from dataclasses import dataclass

from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Card, Chat, CommandCall, Reply, Thread
from core.chat.commands.table import CommandTable, Invocation
from core.runs import Ending, Run, Suspend


@dataclass(frozen=True)
class CommandAnswer:
    output: Reply | Card | None
    private: bool
    is_refusal: bool = False


@dataclass(frozen=True)
class CommandKind:
    chat: Chat
    table: CommandTable

    async def advance(self, run: Run) -> None:
        thread = await self.chat.open(run)
        call = load(CommandCall, run.input)
        if "answer" not in run.journal:
            try:
                run.record("answer", await self._carry_out(thread, call))
            except Suspend:
                await _say_that_it_waits(thread, call)
                raise
        answer = load(CommandAnswer, run.journal["answer"])
        if answer.private:
            await thread.tell(answer.output, call.reply_route)
        else:
            await thread.outbox.send("answer", answer.output)

    async def _carry_out(self, thread: Thread, call: CommandCall) -> CommandAnswer:
        try:
            workspace = None if call.pressed else thread.workspaces.get(thread.run.origin.workspace)
            command, arguments = self.table.find(call.line, workspace)
            if call.values and not call.pressed and command.options is None:
                raise RefusalError(
                    f"Those fields are for another workspace's `/{command.name}`. Try `/help`."
                )
            if command.for_anyone:
                person = await thread.surface.person(call.sender, thread.run.origin, fresh=True)
            else:
                person = await thread.requester(fresh=True)
            output = await command.handler(Invocation(thread, person, arguments, call))
        except RefusalError as refusal:
            return CommandAnswer(Reply(str(refusal)), private=True, is_refusal=True)
        return CommandAnswer(Reply(output) if isinstance(output, str) else output, call.private)

    async def wind_up(self, run: Run, ending: Ending) -> None:
        thread = await self.chat.open(run)
        await thread.tell(Reply(f"{ending.reason} (run {run.id})"), load(CommandCall, run.input).reply_route)


async def _say_that_it_waits(thread: Thread, call: CommandCall) -> None:
    """Discord shows a slash command as unanswered until something is said to it."""
    if call.reply_route and not call.pressed and "waits" not in thread.run.journal:
        thread.run.record("waits", True)
        await thread.tell(Reply("That goes on once its card in the channel is answered."), call.reply_route)
