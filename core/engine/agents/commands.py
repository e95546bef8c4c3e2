"""The commands that concern agents and their turns."""

from functools import partial

from core.base.errors import RefusalError
from core.chat import COMMAND, Activity
from core.chat import store as chat
from core.chat.commands import Command, Invocation
from core.engine.agents.model_failure import retry
from core.engine.registry import Registry
from core.runs import Ending
from core.runs import store as runs


def register(registry: Registry) -> None:
    registry.add_command(Command("agent", "Hand this thread to an agent", agent, "NAME"))
    registry.add_command(
        Command("stop", "Stop the work in this thread, or one run", partial(stop, registry), "[ID]")
    )
    registry.add_command(Command("retry", "Try a failed turn again", retry, hidden=True))


async def agent(invocation: Invocation) -> str:
    invocation.require_thread()
    thread = invocation.thread
    chosen = thread.workspace.agents.get(invocation.arguments.strip().removeprefix("@"))
    if chosen is None:
        raise RefusalError(f"Name one of: {', '.join(agent.name for agent in thread.workspace.agents)}.")
    thread.run.stage(chat.update_conversation(thread.run.origin, chosen.name))
    return f"**{chosen.name}** answers in this thread now."


async def stop(registry: Registry, invocation: Invocation) -> str | None:
    """Stop work. Anyone who may use the workspace may stop its work: stopping is the safe direction."""
    run = invocation.thread.run
    if invocation.arguments:
        found = [row for row in [await invocation.target()] if not row["finished_at"]]
    else:
        found = [row for row in await run.db.rows(runs.open_in(run.origin)) if row["kind"] != COMMAND]
    found = [row for row in found if row["kind"] not in registry.standing_kinds]
    if not found:
        if not invocation.arguments:
            invocation.require_thread()
            # A platform's Stop button stays until the bot says that it has stopped.
            await invocation.thread.surface.show_activity(run.origin.conversation, Activity("idle"))
        raise RefusalError("Nothing is running here.")
    ending = Ending("stopped", f"Stopped by {invocation.person.name}.")
    run.stage(*(runs.end(row["id"], ending) for row in found))
    return None
