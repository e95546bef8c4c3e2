"""`/console`."""

from dataclasses import dataclass

from core.base.errors import RefusalError
from core.chat import Chat, Reply
from core.chat.commands import Command, Invocation
from core.engine.registry import Registry
from core.ops.console import sign_ins, store
from core.ops.console.address import Address
from core.ops.viewer import Viewer
from core.safety.audit import Audit

_ONLY_HERE = (
    "It opens only on the machine that runs me, or through a tunnel to it. "
    "For other machines, the operator sets `WATCHBILL_CONSOLE_URL`."
)


def register(registry: Registry, chat: Chat, audit: Audit, address: Address) -> None:
    summary, handler = "Get a private link to the web console (admins)", ConsoleCommand(chat, audit, address)
    # Someone whom this channel's workspace turns away may run another.
    registry.add_command(Command("console", summary, handler, "[sign-out]", for_anyone=True))
    registry.erasers.append(store.erase)


@dataclass(frozen=True)
class ConsoleCommand:
    chat: Chat
    audit: Audit
    address: Address

    async def __call__(self, invocation: Invocation) -> str | None:
        thread, run, at_terminal = invocation.thread, invocation.thread.run, invocation.person.at_terminal
        origin = sign_ins.AS_OPERATOR if at_terminal else run.origin
        word = "".join(filter(str.isalpha, invocation.arguments.lower()))
        if word in ("signout", "logout"):
            run.stage(store.end_all(origin.requester))
            self.audit.note(run, "console.sign_out", "everywhere", user=origin.requester)
            return "You are signed out of the console, in every browser."
        if invocation.arguments:
            raise RefusalError(
                "Write `/console` for a link, or `/console sign-out` to end all your sign-ins."
            )
        address = await self.address.find(run.db, needs_gateway=not at_terminal)
        if not at_terminal and not (await Viewer.of_person(run.db, self.chat, origin)).workspaces:
            raise RefusalError(sign_ins.RUNS_NO_WORKSPACE)
        link, statements = sign_ins.new_link(address, origin)
        run.stage(*statements)
        lines = [
            link if at_terminal else f"[Open the console]({link})",
            "The link works once, for ten minutes. Whoever has it can sign in as you.",
        ]
        if self.address.is_local and not at_terminal:
            lines.append(_ONLY_HERE)
        # As the command's answer it would be stored, and public if the command was. After a crash, a second is sent.
        await thread.tell(Reply("\n\n".join(lines)), invocation.call.reply_route)
        return None
