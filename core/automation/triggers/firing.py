"""The run of one firing: it finds the channel, checks the owner's rights, and has the work done."""

from dataclasses import dataclass, replace
from datetime import timedelta

from core.automation.triggers import agent_run, catalog, failures, groups, store
from core.automation.triggers.catalog import TriggerEntry
from core.automation.triggers.cause import Cause, gather
from core.automation.triggers.channels import find_channel, owner_now
from core.automation.triggers.checks import agent_of, workflow_of
from core.automation.triggers.events import DATA_CHARACTERS, Firing, as_text
from core.automation.triggers.times import next_time
from core.automation.workflows.progress import WorkflowInput
from core.automation.workflows.start import new_run
from core.base.errors import RefusalError, WatchbillError
from core.base.records import load
from core.chat import Card, Chat, Person, Reply, RunScope, Thread, apart, top_of
from core.chat import store as chat
from core.chat.channel_claims import ChannelClaims
from core.content.artifacts.previews import readable_in_full
from core.engine.agents import Engine, notices
from core.engine.agents import store as agents_store
from core.engine.registry import AgentContext, History
from core.engine.trigger_sources import SourceEvent
from core.memory.timeline import store as timeline
from core.runs import Ending, NewRun, Run, Suspend
from core.runs import store as runs
from core.safety.approvals import store as approvals
from core.safety.audit import Audit

_WHILE_PAUSED = timedelta(hours=1)
"""How often a firing looks whether its paused trigger has been removed."""


@dataclass(frozen=True)
class FiringKind:
    chat: Chat
    engine: Engine
    claims: ChannelClaims
    audit: Audit

    async def advance(self, run: Run) -> str:
        firing = load(Firing, run.input)
        entry = await catalog.find(run.db, RunScope(run, self.chat.workspaces).workspace, firing.trigger)
        if entry is None or run.journal.get("placed", entry.terms) != entry.terms:
            return await self._give_up(run, firing, is_gone=entry is None)
        if not run.journal:
            if entry.state.paused and not firing.by_hand and await _heeds_pause(run, firing):
                if not (firing.event or firing.message_id):
                    return "paused"
                raise Suspend(run.now() + _WHILE_PAUSED)
            if await run.db.rows(approvals.paused(entry.workspace)):
                raise Suspend
            await self._place(run, entry, firing)
        thread = await self.chat.open(run)
        person = await owner_now(thread)
        if firing.event and firing.event.group:
            outcome = await self._join_group(thread, person, entry, firing, firing.event)
        else:
            outcome = await self._work(thread, person, entry, firing)
        run.stage(store.move(run), store.set_state(entry.workspace, entry.id, failures=0))
        if entry.trigger.at and entry.created_at and not next_time(entry.trigger, run.now()):
            run.stage(store.delete(entry.workspace, entry.id))
        return outcome

    async def wind_up(self, run: Run, ending: Ending) -> None:
        firing, workspace = load(Firing, run.input), self.chat.workspaces.get(run.origin.workspace)
        if run.journal:
            await notices.tell_if_interrupted(self.engine.gate, await self.chat.open(run), ending)
        entry = workspace and await catalog.find(run.db, workspace, firing.trigger)
        if entry and ending.status == "failed":
            failures.count(run, self.audit, entry, ending.reason, firing)
            if firing.event and firing.event.group:
                run.stage(store.free_key(run))

    async def _give_up(self, run: Run, firing: Firing, *, is_gone: bool) -> str:
        """End a firing whose trigger no longer applies.

        Whoever has just approved a call must learn that it is not made. A workflow runs to its end.
        """
        if (workflow := run.child("workflow")) and not workflow.finished:
            raise Suspend
        if not (is_gone or run.children()):
            raise WatchbillError("It was changed while it was at work. Retry starts it as it is now.")
        if run.children() and not workflow:
            why = "It was removed or changed in the meantime, so nothing more is done, even if approved."
            card = Card(f"The work of the trigger {firing.trigger} has ended", why)
            await (await self.chat.open(run)).outbox.send("gone", card)
        return "gone"

    async def _place(self, run: Run, entry: TriggerEntry, firing: Firing) -> None:
        """Choose the channel by the trigger as it is now, which may have been edited while the firing waited."""
        run.origin = entry.origin(run.origin.surface)
        channel = await find_channel(await self.chat.open(run), self.claims)
        run.origin = replace(run.origin, audience=channel.key, conversation=top_of(channel.key))
        run.record("placed", entry.terms)
        run.stage(store.move(run))
        self.audit.note(run, "trigger.fire", entry.name)
        if event := firing.event:
            state = "Resolved" if event.resolved else "Firing" if event.group else "Event"
            text = f"{state}: {event.title} (trigger {entry.name})\n{firing.account}".strip()
            run.stage(timeline.add_event(run.id, "alert", text, run.created_at))
        await run.checkpoint()

    async def _join_group(
        self, thread: Thread, person: Person, entry: TriggerEntry, firing: Firing, event: SourceEvent
    ) -> str:
        """Show the event in its group's thread, and start the work there.

        The work is a turn or a workflow like any other in that thread, and the firing does not wait for it.
        """
        run = thread.run
        if not await groups.show(thread, entry.name, firing, event):
            return "noted"
        run.stage(store.join(run.origin))
        try:
            if entry.trigger.workflow:
                run.stage(runs.start(await self._workflow(thread, person, entry, as_text(event))))
            else:
                # A turn goes to the agent that its request begins with.
                agent = agent_of(thread.workspace, entry.trigger).name
                request = f"{agent}: {_request(entry)}"
                run.stage(
                    chat.update_conversation(run.origin, agent),
                    *notices.announce(
                        run, "turn", run.origin, run.budget, request, _shown(run, as_text(event))
                    ),
                )
        except RefusalError as refusal:
            run.stage(runs.start(failures.in_thread(run, entry, str(refusal))))
        return "posted"

    async def _work(self, thread: Thread, person: Person, entry: TriggerEntry, firing: Firing) -> str:
        run = thread.run
        if "cause" not in run.journal:
            if (found := await gather(run, firing, in_batches=not entry.trigger.workflow)) is None:
                return "withdrawn"
            run.record("cause", found)
            # So that no grant or mode of the thread or the channel applies to it.
            place = apart(found.thread or run.origin.conversation, f"trigger-{run.id}")
            run.origin = replace(run.origin, conversation=place)
            run.stage(store.move(run))
            await run.checkpoint()
        cause = load(Cause, run.journal["cause"])
        if entry.trigger.workflow:
            return await self._run_workflow(thread, person, entry, cause)
        agent_context = AgentContext(
            thread,
            person,
            agent_of(thread.workspace, entry.trigger),
            _request(entry),
            list(cause.files),
            cause.data,
        )

        async def before_asking() -> None:
            there = cause.thread or await thread.outbox.gather("card", _heading(entry, cause))
            origin = replace(run.origin, conversation=there)
            if not cause.thread:
                run.stage(store.join(origin))
            # Whoever asks about the card is answered by the agent that put it there.
            run.stage(chat.update_conversation(origin, agent_context.agent.name))

        data = _shown(run, cause.data) if not cause.is_chat else cause.data
        answer = await agent_run.answer(
            self.engine, agent_context, data, entry.trigger.time_zone, before_asking
        )
        if not answer.text:
            return "silent"
        reply = Reply(answer.text, agent_context.agent.name)
        if conversation := cause.thread or thread.outbox.gathered_in:
            await thread.outbox.send("answer", reply)
        else:
            conversation = await thread.outbox.open_thread("answer", reply)
        for listener in self.engine.registry.answer_listeners:
            await listener(agent_context, answer.text)
        run.origin = replace(run.origin, conversation=conversation)
        run.stage(
            store.join(run.origin),
            chat.update_conversation(run.origin, agent_context.agent.name, {"read": True}),
            *([agents_store.take_in_asides(run.origin, cause.message)] if cause.message else []),
            agents_store.add_notice(
                run.key, run.origin, agent_context.text, "" if cause.is_chat else data, taken_in=True
            ),
        )
        await self.engine.registry.memory.persist(agent_context, History(), answer.steps)
        return "posted"

    async def _run_workflow(self, thread: Thread, person: Person, entry: TriggerEntry, cause: Cause) -> str:
        run = thread.run
        if (child := run.child("workflow")) is None:
            workflow = await self._workflow(thread, person, entry, cause.data)
            card = _heading(entry, cause)
            there = replace(
                run.origin, conversation=cause.thread or await thread.outbox.open_thread("card", card)
            )
            run.stage(store.join(there))
            origin = run.origin if cause.thread else there
            raise Suspend(children=[replace(workflow, origin=origin, parent_id=run.id)])
        if not child.finished:
            raise Suspend
        if child.status == "failed" or child.result == "failed":
            raise WatchbillError(f"The workflow {entry.trigger.workflow} failed, as run {child.id}.")
        # Its steps are in the thread already.
        [row] = await run.db.rows(runs.find(child.id, run.origin))
        run.origin = replace(run.origin, conversation=cause.thread or row["conversation"])
        return "posted"

    async def _workflow(self, thread: Thread, person: Person, entry: TriggerEntry, data: str) -> NewRun:
        workflow, inputs = workflow_of(thread.workspace, entry.trigger)
        from_event = tuple(name for name, value in inputs.items() if "${event}" in value)
        inputs = {name: value.replace("${event}", data) for name, value in inputs.items()}
        job = WorkflowInput(
            workflow, inputs, f"the trigger {entry.name}", background=True, from_event=from_event
        )
        return await new_run(self.engine.registry, thread, person, job, f"{thread.run.key}/workflow")


def _heading(entry: TriggerEntry, cause: Cause) -> Card:
    return Card(cause.event.title if cause.event else entry.name, facts=(("Trigger", entry.name),))


def _request(entry: TriggerEntry) -> str:
    return f"The trigger {entry.name} has fired. Its instructions: {entry.trigger.prompt}"


def _shown(run: Run, data: str) -> str:
    return readable_in_full(run, "event", data, DATA_CHARACTERS)


async def _heeds_pause(run: Run, firing: Firing) -> bool:
    """The end of an alert is shown even in a pause, unless its start still waits."""
    is_end = firing.event and firing.event.resolved
    return not is_end or bool(await run.db.rows(store.waiting_before(run)))
