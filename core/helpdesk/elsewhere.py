"""In a direct message, offers to take a question to another of the asker's workspaces that knows more of it."""

from dataclasses import dataclass, replace

from core.base.errors import RefusalError
from core.base.records import load
from core.base.text import has_word
from core.chat import TURN, Button, Card, Request
from core.chat import store as chat
from core.chat.commands import Invocation
from core.engine.agents.silence import request_of
from core.engine.registry import AgentContext
from core.helpdesk import store
from core.helpdesk.answers import was_sourced
from core.memory.recall import Recall, SearchScope
from core.runs import Budget, NewRun, Run
from core.runs import store as runs
from core.safety.access.choice import workspaces_of
from core.workspaces import Workspace

_STEP = "elsewhere"
_CLOSE = 0.2
"""How far from unrelated towards identical a question and a workspace's description must be."""


@dataclass(frozen=True)
class Offer:
    recall: Recall

    async def __call__(self, agent_context: AgentContext, is_answered: bool) -> None:
        """After an answer that rested on nothing, look for a workspace that would have had something."""
        thread, run = agent_context.thread, agent_context.thread.run
        request = request_of(run)
        is_direct = request and request.place and request.place.visibility == "direct"
        if not (is_direct and is_answered) or was_sourced(run) or len(list(thread.workspaces)) == 1:
            return
        if _STEP not in run.journal:
            theirs = await workspaces_of(thread, agent_context.person)
            fits = {one.name: await self._fit(run, one, agent_context.text) for one in theirs}
            best = max(fits, key=fits.__getitem__, default="")
            run.record(_STEP, best if fits.get(best, 0) > fits.get(run.origin.workspace, 0) else "")
        if name := run.journal[_STEP]:
            text = f"Your direct messages go to {run.origin.workspace} now. If you go there, /workspace leads back."
            button = Button(f"Ask {name}", f"ask-there {run.id}", "primary")
            await thread.outbox.send(
                _STEP, Card(f"This looks like a question for {name}", text, buttons=(button,))
            )

    async def _fit(self, run: Run, workspace: Workspace, text: str) -> float:
        """Score a workspace by its documents, its agents' keywords and its description. Nothing of them is shown."""
        scope = SearchScope(workspace.name, run.origin.audience, ["document"])
        has_pages = bool(
            await self.recall.given(
                scope, text, workspace.config.recall.model_copy(update={"scope": "workspace"})
            )
        )
        keywords = (keyword for agent in workspace.agents for keyword in agent.keywords)
        has_keyword = any(has_word(text.lower(), keyword.lower()) for keyword in keywords)
        return 2 * has_pages + has_keyword + await self._closeness(run, workspace, text)

    async def _closeness(self, run: Run, workspace: Workspace, text: str) -> float:
        embed = self.recall.embedder.query_vector
        about = await embed(workspace.name, workspace.config.description)
        if not (about and (asked := await embed(workspace.name, text))):
            return 0
        (row,) = await run.db.rows(store.similarity(about.vector, asked.vector))
        closeness = float((row["similarity"] - about.unrelated) / (1 - about.unrelated))
        return closeness if closeness >= _CLOSE else 0


async def ask_there(invocation: Invocation) -> str:
    """Turn the person's direct messages to the workspace that was offered, and ask it their question."""
    thread, run = invocation.thread, invocation.thread.run
    turn = await invocation.target(TURN)
    offered = await run.db.row(runs.recorded(turn["id"], _STEP))
    theirs = {workspace.name: workspace for workspace in await workspaces_of(thread, invocation.person)}
    if not (offered and (workspace := theirs.get(offered["payload"]))):
        raise RefusalError("That workspace is not open to you now. `/workspace` shows those that are.")
    origin = replace(run.origin, conversation=turn["conversation"])
    there, key = replace(origin, workspace=workspace.name), f"{turn['key']}/{workspace.name}"
    # As a thread of its own there: what was said to one workspace is not read by the other.
    request = replace(load(Request, turn["input"]), starts_thread=True, follows_on=False)
    run.stage(
        chat.choose_workspace(origin.audience, workspace.name),
        store.copy_request(origin, turn["key"], there, key),
        runs.start(
            NewRun(key, TURN, there, request, there.conversation, budget=Budget.of(workspace.config.limits))
        ),
    )
    return f"Your direct messages go to **{workspace.name}** now."
