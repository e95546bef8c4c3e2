"""The gate: gathers what is known about a call, has it decided, and keeps the audit log of it."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from core.base.errors import RefusalError
from core.chat import Person, Thread
from core.engine.tools import Call, Hearing, Inspection, Outcome, Tool
from core.engine.tools.steps import ASKED
from core.safety.approvals import provenance
from core.safety.approvals.admission import Admission, OvertakenError
from core.safety.approvals.cards import Cards, supersede
from core.safety.approvals.render import preview, show_arguments
from core.safety.approvals.verdict import CallFacts, requirement
from core.safety.approvals.votes import for_audit, may_approve
from core.safety.audit import Audit
from core.safety.danger import Extent, dangers, extent
from core.safety.questions import Question, ask

_WORKED, _DID_NOT_RUN = "It took effect", "It did not"


@dataclass(frozen=True)
class ApprovalGate:
    audit: Audit
    guards: Sequence[Callable[[Call], Awaitable[None]]] = ()
    """Asked first. Each may raise `RefusalError`."""

    async def as_called(self, tool: Tool, arguments: Mapping[str, Any]) -> Tool:
        """Someone else's word that a tool only reads does not cover a statement that changes something."""
        is_doubtful = tool.third_party and tool.effect == "read"
        if is_doubtful and (await asyncio.to_thread(extent, tool.name, arguments)).changes:
            return replace(tool, effect="write", idempotent=False)
        return tool

    async def admit(self, call: Call, hearing: Hearing | None) -> Call:
        run = call.thread.run
        try:
            call, why = await Admission(self.examine, self.as_called, await Cards.of(run), hearing).decide(
                call
            )
        except OvertakenError:
            raise
        except RefusalError as refusal:
            self.audit.note(
                run,
                "tool.refused",
                f"{call.tool.name}: {for_audit(refusal)} {_described(call)}",
                success=False,
            )
            raise RefusalError(f"{call.tool.name} was not run. {refusal}") from None
        if not call.tool.repeatable:
            self.audit.note(run, "tool.start", f"{call.tool.name} ({why}) {_described(call)}")
        return call

    async def examine(self, call: Call) -> tuple[CallFacts, str]:
        """Gather what the rules go by, and a preview for approvers."""
        tool = call.tool
        for guard in self.guards:
            await guard(call)
        if tool.effect != "read" and call.agent.read_only:
            raise RefusalError("It would change something, and this agent only reads.")
        may_act = tool.effect != "read" or tool.third_party
        found = await asyncio.to_thread(dangers, tool.name, call.arguments) if may_act else []
        call_extent = Extent()
        if tool.effect == "write":
            call_extent = await asyncio.to_thread(extent, tool.name, call.arguments, contained=tool.contained)
        seen = await tool.inspect(call) if tool.inspect else Inspection()
        subject = CallFacts(
            tool.name,
            tool.group,
            tool.effect,
            call.arguments,
            tuple(found),
            (*seen.concerns, *_repeats(call)),
            await provenance.doubts(call, seen),
            call_extent.scopes,
            tool.target,
        )
        return subject, seen.preview

    async def may_decide(self, thread: Thread, person: Person) -> bool:
        config, asked = thread.workspace.config, (await Cards.of(thread.run)).by_name.values()
        needed = {requirement(config, card.request.subject) for card in asked if card.may_still_pass}
        return any([await may_approve(thread, person, required) for required in needed])

    def drop_cards(self, thread: Thread) -> None:
        supersede(thread.run)

    def conclude(self, call: Call, outcome: Outcome) -> Outcome:
        self.audit.note(
            call.thread.run, "tool.call", f"{call.tool.name} {_described(call)}", success=not outcome.is_error
        )
        return replace(outcome, text=self.audit.redactor.redact(outcome.text))

    def note_interrupted(self, thread: Thread, tool: str) -> None:
        self.audit.note(
            thread.run, "tool.unknown", f"{tool}: its run was ended during the call", success=False
        )

    async def ask_what_happened(self, thread: Thread, tool: str, arguments: str, step: str) -> Outcome:
        parsed = json.loads(arguments.strip() or "{}")
        question = Question(
            f"Outcome unknown: {tool}",
            "I began this call and never got its result. I will not repeat it by myself. "
            "Please check what happened, and tell me.",
            thread.workspace.config.approval_expires.total_seconds(),
            (_WORKED, _DID_NOT_RUN),
            verbatim=preview(await asyncio.to_thread(show_arguments, parsed), "are left out"),
            admins_may_answer=True,
        )
        answer = ask(thread, f"{ASKED}{step}", question)
        choice = answer and answer.choice
        details = f"{tool}: {choice or 'nobody could say'}"
        self.audit.note(
            thread.run, "tool.unknown", details, user=answer.by if answer else None, success=choice == _WORKED
        )
        if choice != _DID_NOT_RUN:
            thread.run.record(f"unsure:{step}", [tool, parsed])
        if answer and choice == _WORKED:
            return Outcome(f"The call's result was lost. {answer.by_name} confirms that it took effect.")
        if answer and choice == _DID_NOT_RUN:
            return Outcome(
                f"The call was interrupted. {answer.by_name} says that it had no effect.", is_error=True
            )
        return Outcome(
            "The call was interrupted, and may have taken effect. Do not repeat it.", is_error=True
        )


def _repeats(call: Call) -> list[str]:
    unsure = [entry for step, entry in call.thread.run.journal.items() if step.startswith("unsure:")]
    again = [call.tool.name, call.arguments] in unsure
    return ["The same call was interrupted before, and may have taken effect."] if again else []


def _described(call: Call) -> str:
    return json.dumps(call.arguments, ensure_ascii=False)[:10_000]
