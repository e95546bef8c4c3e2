"""What every turn is shown beside its request: working memory, goals and the requester's profile."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count

from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Person, Thread
from core.engine.registry import AgentContext
from core.engine.sources import WORKING_MEMORY, Source, Sourced
from core.engine.tools import Call, Inspection, Tool
from core.memory import note_store, notes
from core.memory.checklist import Checklist
from core.memory.consent import require_consent
from core.memory.note_store import NoteLine
from core.runs import Run
from core.workspaces.secrets import Redactor

GROUP = "memory"
MOST_CHARACTERS = {"working": 4000, "profile": 1000}


@dataclass(frozen=True)
class WorkingMemory:
    """The three, as they are seen from one place."""

    documents: dict[str, list[NoteLine]]
    goals: Checklist
    sources: tuple[Source, ...]

    def sections(self, person: Person) -> list[tuple[str, str]]:
        sections = [
            ("Working memory", notes.markdown(self.documents["working"])),
            ("Goals", self.goals.markdown),
            (f"Profile of {person.name}", notes.markdown(self.documents["profile"])),
        ]
        return [(title, text) for title, text in sections if text]


def _name(thread: Thread, kind: str) -> str:
    origin, scope = thread.run.origin, thread.workspace.config.memory.scope
    owners = {
        "workspace": "",
        "channel": origin.audience,
        "person": origin.requester,
        "thread": origin.conversation,
    }
    return f"{kind}/person/{origin.requester}" if kind == "profile" else f"{kind}/{scope}/{owners[scope]}"


async def read_working_memory(thread: Thread, *, with_done: int = 0) -> WorkingMemory:
    run, goals = thread.run, _name(thread, "goals")
    names = {kind: _name(thread, kind) for kind in ("working", "profile")}
    lines, items = await run.db.batch(
        note_store.lines(run, list(names.values())), Checklist.query(run.origin, goals, with_done=with_done)
    )
    documents = {
        kind: load(list[NoteLine], [line for line in lines if line["document"] == name])
        for kind, name in names.items()
    }
    sources = tuple(
        Source(
            WORKING_MEMORY,
            row["text"],
            "recalled",
            row["requester"],
            audience=row["audience"],
            said_in=row["conversation"],
        )
        for row in [*lines, *items]
    )
    return WorkingMemory(documents, Checklist.of(run.origin, goals, items), sources)


async def context(agent_context: AgentContext) -> Sourced | None:
    working_memory = await read_working_memory(agent_context.thread)
    note_shown(agent_context.thread.run, working_memory.documents)
    shown = "\n\n".join(f"{title}:\n{text}" for title, text in working_memory.sections(agent_context.person))
    return Sourced(shown, working_memory.sources) if shown else None


def note_shown(run: Run, documents: dict[str, list[NoteLine]]) -> None:
    """Journal what a later rewrite is measured against."""
    for kind, lines in documents.items():
        versions, latest = _shown(run, kind)
        if lines != latest:
            run.record(f"{kind}:{versions}", lines)


def _shown(run: Run, kind: str) -> tuple[int, list[NoteLine]]:
    versions = next(number for number in count() if f"{kind}:{number}" not in run.journal)
    return versions, load(list[NoteLine], run.journal.get(f"{kind}:{versions - 1}", []))


async def rewrite(thread: Thread, person: Person, kind: str, text: str) -> None:
    if len(text) > MOST_CHARACTERS[kind]:
        raise RefusalError(f"That has {len(text):,} characters. Shorten it to {MOST_CHARACTERS[kind]:,}.")
    await require_consent(thread, person, shared=kind != "profile" and _is_shared(thread))
    run = thread.run
    note_shown(run, {kind: notes.rewrite(run, _name(thread, kind), _shown(run, kind)[1], text)})


def _is_shared(thread: Thread) -> bool:
    return thread.workspace.config.memory.scope != "person"


def tools(redactor: Redactor) -> list[Tool]:
    def tool(name: str, description: str, act: Callable[[Call, str], Awaitable[None]]) -> Tool:
        async def function(call: Call) -> str:
            await act(call, redactor.redact(call.arguments["text"]))
            return "Saved."

        schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
        inspect = _inspect if name != "update_profile" else None
        return Tool(name, description, schema, function, "read", group=GROUP, inspect=inspect, trust=None)

    return [
        tool(
            "update_working_memory",
            "Replace the working memory, Markdown that later turns are shown. Repeat unchanged the lines that stay.",
            lambda call, text: rewrite(call.thread, call.person, "working", text),
        ),
        tool(
            "update_profile",
            "Replace the profile of the person asking: role, preferences. Repeat unchanged the lines that stay.",
            lambda call, text: rewrite(call.thread, call.person, "profile", text),
        ),
        tool("add_goal", "Add a goal, shown until it is completed.", _add_goal),
        tool("complete_goal", "Complete the goal that has this text.", _complete_goal),
    ]


async def _inspect(call: Call) -> Inspection:
    reaches_others = call.thread.workspace.config.memory.scope in ("workspace", "channel")
    return Inspection(writes_shared_memory=reaches_others and await call.thread.visibility() != "direct")


async def _goals(call: Call) -> Checklist:
    await require_consent(call.thread, call.person, shared=_is_shared(call.thread))
    return (await read_working_memory(call.thread)).goals


async def _add_goal(call: Call, text: str) -> None:
    call.thread.run.stage((await _goals(call)).add(text))


async def _complete_goal(call: Call, text: str) -> None:
    call.thread.run.stage((await _goals(call)).complete(text))
