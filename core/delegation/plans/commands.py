"""`/plan`, `/goal`, and the commands behind a plan's buttons."""

import re
from dataclasses import dataclass, replace

from core.base.errors import RefusalError
from core.base.records import load
from core.chat import File
from core.chat import store as chat
from core.chat.commands import Command, Invocation
from core.delegation.plans import store
from core.delegation.plans.cards import checklist_card
from core.delegation.plans.plan import MOST_PLAN_CHARACTERS, parse
from core.delegation.plans.proposal import REVISION, PlanDecision
from core.delegation.plans.request import PlanRequest
from core.delegation.plans.tracking import GOAL, PLAN
from core.engine.agents import Engine
from core.engine.agents.history import as_data
from core.engine.agents.routing import Router
from core.engine.registry import AgentContext
from core.runs import Budget, NewRun
from core.runs import store as runs
from core.workspaces import Agent

_THREAD_CHARACTERS = 12_000
_EDIT = re.compile(r"edit[ \t]*(?:\r?\n|$|(?=```|#))", re.IGNORECASE)
_NO_PLAN = "There is no plan here. Write `/plan TASK` to get one."


@dataclass(frozen=True)
class PlanCommands:
    engine: Engine

    def all(self) -> list[Command]:
        return [
            Command(PLAN, "Plan a task without changing anything, or show the plan", self._plan, "[TASK]"),
            Command(GOAL, "Work until a goal is verified, blocked or out of budget", self._goal, "GOAL"),
            Command("plan-decide", "Accept, reject or comment on a plan", self._decide, hidden=True),
            Command("plan-edit", "Replace a plan with Markdown", self._edit_form, hidden=True),
        ]

    async def _plan(self, invocation: Invocation) -> str | None:
        thread, text = invocation.thread, invocation.arguments
        edit = _EDIT.match(text)
        if text and not edit:
            return await self._start(invocation, PLAN)
        if (kept := await store.find(thread.run)) is None:
            raise RefusalError(_NO_PLAN)
        if edit and (markdown := text[edit.end() :].strip()):
            return await self._edit(invocation, kept, markdown)
        await thread.outbox.send("card", checklist_card(kept.id, kept.plan))
        await thread.outbox.send("source", File("plan.md", kept.plan.markdown.encode()))
        return None

    async def _goal(self, invocation: Invocation) -> str | None:
        if not invocation.arguments:
            raise RefusalError("Write `/goal GOAL`, and say how to tell that it is reached.")
        return await self._start(invocation, GOAL)

    async def _start(self, invocation: Invocation, kind: str) -> str | None:
        thread, run = invocation.thread, invocation.thread.run
        text = thread.redactor.redact(invocation.arguments)
        agent = await self._agent(invocation, text)
        context = await self._screen(invocation, agent, text)
        context.append(await self._thread_so_far(invocation))
        plan_request = PlanRequest(agent.name, text, "\n".join(map(as_data, filter(None, context))))
        budget = Budget.of(thread.workspace.config.limits)
        run.stage(runs.start(NewRun(f"{run.key}/{kind}", kind, run.origin, plan_request, budget=budget)))
        return None

    async def _thread_so_far(self, invocation: Invocation) -> str:
        """Read the thread, even if it is new to the bot: the turn that Accept starts cannot do so itself."""
        thread, run, origin = invocation.thread, invocation.thread.run, invocation.thread.run.origin
        row = await run.db.row(chat.conversation(origin))
        lines = []
        if invocation.call.in_thread:
            past = await self.engine.registry.memory.load_history(thread)
            lines += [past.preface, *(f"[{m.role}] {m.text}" for m in past.messages if m.role != "tool")]
            if not (row and row["settings"].get("read")):
                unread = await thread.surface.read_thread(origin.conversation, invocation.call.id)
                unread = [message.redacted(thread.redactor.redact) for message in unread]
                run.stage(*(chat.add_message(origin.workspace, message) for message in unread))
                lines += [f"{message.sender.name}: {message.text}" for message in unread]
        run.stage(chat.update_conversation(origin, None, {"read": True}))
        return "\n\n".join(filter(None, lines))[-_THREAD_CHARACTERS:]

    async def _agent(self, invocation: Invocation, text: str) -> Agent:
        run = invocation.thread.run
        row = await run.db.row(chat.conversation(run.origin))
        current = row["agent"] if row else None
        router = Router(self.engine.registry, self.engine.meter)
        return await router.route(invocation.thread, text, current, classify=False)

    async def _screen(self, invocation: Invocation, agent: Agent, text: str) -> list[str]:
        if len(text) > 2 * MOST_PLAN_CHARACTERS:
            raise RefusalError(f"Shorten that to {2 * MOST_PLAN_CHARACTERS:,} characters.")
        return await self.engine.registry.screen(
            AgentContext(invocation.thread, invocation.person, agent, text)
        )

    async def _decide(self, invocation: Invocation) -> None:
        row, person = await invocation.target(PLAN), invocation.person
        words = re.fullmatch(r"\d+ (\d{1,6}) (accept|reject|comment)", invocation.arguments)
        comment = invocation.call.values.get("text", "").strip()
        if words is None or (words[2] == "comment" and not comment):
            raise RefusalError("Decide with the plan's buttons.")
        await _require_owner(invocation, row["requester"])
        if row["finished_at"] or row["ending"] or int(words[1]) != await _undecided(invocation, row["id"]):
            raise RefusalError("That revision of the plan is closed.")
        if comment:
            await self._screen(invocation, await self._agent(invocation, row["input"]["agent"]), comment)
        given = {"revision": int(words[1]), "verb": words[2], "by": person.key, "by_name": person.name}
        decision = replace(load(PlanDecision, given), comment=invocation.thread.redactor.redact(comment))
        invocation.thread.run.stage(runs.signal(row["id"], decision))

    async def _edit_form(self, invocation: Invocation) -> str | None:
        kept = await store.find(invocation.thread.run, invocation.arguments)
        if kept is None:
            raise RefusalError(_NO_PLAN)
        return await self._edit(invocation, kept, invocation.call.values.get("text", ""))

    async def _edit(self, invocation: Invocation, kept: store.StoredPlan, markdown: str) -> str | None:
        run, person = invocation.thread.run, invocation.person
        await _require_owner(invocation, kept.requester)
        await self._screen(invocation, await self._agent(invocation, ""), markdown)
        plan = parse(invocation.thread.redactor.redact(markdown), kept.plan.goal)
        if kept.run_id and kept.run_kind == PLAN:
            if (revision := await _undecided(invocation, kept.run_id)) is None:
                raise RefusalError("The plan is being revised. Edit the new revision when it appears.")
            run.stage(
                runs.signal(kept.run_id, PlanDecision(revision, "edit", person.key, person.name, edited=plan))
            )
            return None
        run.stage(*store.save(replace(run.origin, requester=kept.requester), kept.id, plan, kept.run_id))
        if kept.run_id:
            run.stage(runs.signal(kept.run_id, None))
        return f"The plan is saved. Open steps: {len(plan.open_steps)}."


async def _require_owner(invocation: Invocation, requester: str) -> None:
    if invocation.person.key != requester and not await invocation.thread.is_admin(invocation.person):
        raise RefusalError("Only the person whose plan it is, or an admin, can do that.")


async def _undecided(invocation: Invocation, run_id: int) -> int | None:
    """The number of the revision that awaits a decision."""
    latest, signals = await invocation.thread.run.db.batch(
        runs.last_recorded(run_id, REVISION), runs.signals(run_id)
    )
    number = int(latest[0]["step"].removeprefix(REVISION)) if latest else None
    return None if any(row["payload"]["revision"] == number for row in signals) else number
