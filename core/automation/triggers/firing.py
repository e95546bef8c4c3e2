"""The run of one firing: it finds the channel, checks the owner's rights, and has the work done."""

from dataclasses import dataclass, replace

from core.automation.triggers import agent_run, catalog, failures, groups, store
from core.automation.triggers.catalog import TriggerEntry
from core.automation.triggers.channels import find_channel, owner_now
from core.automation.triggers.checks import agent_of, workflow_of
from core.automation.triggers.events import DATA_CHARACTERS, MAX_SEPARATE, Firing, as_text, fold
from core.automation.triggers.times import next_time
from core.automation.workflows.progress import WorkflowInput
from core.automation.workflows.start import new_run
from core.base.db import Row
from core.base.errors import RefusalError, WatchbillError
from core.base.records import load
from core.chat import Attachment, Card, Chat, Person, Reply, RunScope, Thread, apart, top_of
from core.chat import store as chat
from core.chat.channel_claims import ChannelClaims
from core.engine.agents import Engine, notices
from core.engine.agents import store as agents_store
from core.engine.registry import AgentContext, History
from core.engine.trigger_sources import SourceEvent
from core.runs import Ending, NewRun, Run, Suspend
from core.runs import store as runs
from core.safety.approvals import store as approvals
from core.safety.audit import Audit

MAX_WAITING = 20


@dataclass(frozen=True)
class _Cause:
    event: SourceEvent | None
    message: int | None = None
    """The row of the message that it answers."""
    thread: str | None = None
    """That message's."""
    is_chat: bool = False
    """Whether it is people's words, of which history gets no copy that would outlive their deletion."""
    files: tuple[Attachment, ...] = ()
    """Those of the message that it answers."""

    @property
    def data(self) -> str:
        return as_text(self.event) if self.event else ""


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
            if entry.state.paused and not (firing.by_hand or (firing.event and firing.event.resolved)):
                if firing.members:
                    run.stage(store.free_key(run))
                return "paused"
            if await run.db.rows(approvals.paused(entry.workspace)):
                raise Suspend
            await self._place(run, entry)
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

    async def _place(self, run: Run, entry: TriggerEntry) -> None:
        """Choose the channel by the trigger as it is now, which may have been edited while the firing waited."""
        run.origin = entry.origin(run.origin.surface)
        channel = await find_channel(await self.chat.open(run), self.claims)
        run.origin = replace(run.origin, audience=channel.key, conversation=top_of(channel.key))
        run.record("placed", entry.terms)
        run.stage(store.move(run))
        self.audit.note(run, "trigger.fire", entry.name)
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
                request = f"{agent_of(thread.workspace, entry.trigger).name}: {_request(entry)}"
                run.stage(*notices.announce(run, "turn", run.origin, run.budget, request, as_text(event)))
        except RefusalError as refusal:
            run.stage(runs.start(failures.in_thread(run, entry, str(refusal))))
        return "posted"

    async def _work(self, thread: Thread, person: Person, entry: TriggerEntry, firing: Firing) -> str:
        run = thread.run
        if "cause" not in run.journal:
            if (found := await _cause(run, firing)) is None:
                return "withdrawn"
            run.record("cause", found)
            # So that no grant or mode of the thread or the channel applies to it.
            place = apart(found.thread or run.origin.conversation, f"trigger-{run.id}")
            run.origin = replace(run.origin, conversation=place)
            run.stage(store.move(run))
            await run.checkpoint()
        cause = load(_Cause, run.journal["cause"])
        if entry.trigger.workflow:
            return await self._run_workflow(thread, person, entry, cause)
        agent_context = AgentContext(
            thread, person, agent_of(thread.workspace, entry.trigger), _request(entry), list(cause.files)
        )

        async def before_asking() -> None:
            if not cause.thread:
                there = await thread.outbox.gather("card", _heading(entry, cause))
                run.stage(store.join(replace(run.origin, conversation=there)))

        answer = await agent_run.answer(
            self.engine, agent_context, cause.data, entry.trigger.time_zone, before_asking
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
                run.key, run.origin, agent_context.text, "" if cause.is_chat else cause.data, taken_in=True
            ),
        )
        await self.engine.registry.memory.persist(agent_context, History(), answer.steps)
        return "posted"

    async def _run_workflow(self, thread: Thread, person: Person, entry: TriggerEntry, cause: _Cause) -> str:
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


def _heading(entry: TriggerEntry, cause: _Cause) -> Card:
    return Card(cause.event.title if cause.event else entry.name, facts=(("Trigger", entry.name),))


def _request(entry: TriggerEntry) -> str:
    return f"The trigger {entry.name} has fired. Its instructions: {entry.trigger.prompt}"


async def _cause(run: Run, firing: Firing) -> _Cause | None:
    """Gather what to answer, a long backlog included. Return None if all of it has been deleted."""
    behind, unfinished = await run.db.batch(
        store.backlog(run), store.open_firings(run.origin.workspace, firing.trigger)
    )
    if sum(row["lane"] == run.lane for row in unfinished) - len(behind) > MAX_WAITING:
        raise WatchbillError(f"{MAX_WAITING} earlier firings have not ended. Answer or stop those.")
    is_time = not (firing.event or firing.message_id)
    if len(behind) < MAX_SEPARATE and not is_time:
        behind = []
    firings = [firing, *(load(Firing, row["input"]) for row in behind)]
    if firing.again:
        firings[:1] = [
            load(Firing, row["input"]) for row in await run.db.rows(store.taken_by(run, firing.again))
        ]
    ids = [each.message_id for each in firings if each.message_id]
    messages = await run.db.rows(store.heard(run.origin, ids)) if ids else []
    run.stage(*(runs.finish(row["id"], "done", {"joined": firing.again or run.id}) for row in behind))
    events = [*(each.event for each in firings if each.event), *map(_said, messages)]
    if len(events) > 1:
        return _Cause(fold(events), is_chat=bool(messages))
    if messages:
        [row] = messages
        source = row["conversation"], row["platform_id"]
        files = tuple(
            replace(file, linked_from=source) for file in load(list[Attachment], row["attachments"] or [])
        )
        return _Cause(events[0], row["id"], row["conversation"], is_chat=True, files=files)
    return _Cause(events[0] if events else None) if events or is_time else None


def _said(row: Row) -> SourceEvent:
    return SourceEvent("", f"A message from {row['speaker_name']}", row["text"][:DATA_CHARACTERS])
