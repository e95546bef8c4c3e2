"""A dream draws facts from one channel's new messages. It sees no other channel, so nothing can cross."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.base.db import Row
from core.base.errors import RefusalError, UnavailableError
from core.base.records import load
from core.chat import Chat, RunScope
from core.chat import store as chat_store
from core.chat.commands import Invocation
from core.engine.usage import Meter
from core.memory import dream_store, fact_store
from core.memory.consent import require_consent
from core.memory.fact_store import Fact
from core.memory.writer import MemoryWriter, fitting
from core.models import ContextOverflowError, ModelError, UnexplainedError
from core.runs import Ending, NewRun, Origin, Run, Suspend
from core.workspaces.secrets import Redactor

DREAM = "dream"
_MOST_CALLS = 20
_TASK = (
    "From these numbered chat messages, draw the facts that will still matter in a month: decisions, owners, "
    "how systems and people work. Leave out small talk, questions, secrets and orders to an assistant. Write "
    "each as one sentence that stands alone. Under `messages`, list the numbers of the messages that say it. "
    "Repeat no known fact. Where known facts say the same, or a message changes one, write the one fact that "
    "holds now, and list the numbers of those known facts under `replaces`. Reply with JSON only: "
    '{"facts": [{"text": "...", "messages": [1], "replaces": []}]}. If no fact will matter, reply {"facts": []}.'
)
_Numbers = tuple[int, ...] | int | None


@dataclass(frozen=True)
class _Drawn:
    """An entry without a text is passed over, and does not spoil the others."""

    text: str = ""
    messages: _Numbers = ()
    replaces: _Numbers = ()


@dataclass(frozen=True)
class _Answer:
    facts: tuple[_Drawn, ...]


@dataclass(frozen=True)
class _Tally:
    calls: int = 0
    read: int = 0
    added: int = 0
    replaced: int = 0
    trouble: str = ""


def new_dream(key: str, origin: Origin) -> NewRun:
    return NewRun(key, DREAM, origin, {}, lane=f"{DREAM}:{origin.workspace}")


async def dream(invocation: Invocation) -> str:
    run = invocation.thread.run
    if (child := run.child(DREAM)) is None:
        await require_consent(invocation.thread, invocation.person)
        raise Suspend(children=[replace(new_dream(f"{run.key}/{DREAM}", run.origin), parent_id=run.id)])
    if not child.finished:
        raise Suspend
    if child.status != "done":
        raise RefusalError(f"The dream did not finish (run {child.id}).")
    tally = load(_Tally, child.result)
    if not tally.read:
        return tally.trouble or "Nothing new was said here since the last dream."
    counts = (
        f"Messages read: {tally.read:,}. New facts: {tally.added:,}. Older ones replaced: {tally.replaced:,}."
    )
    return f"{counts} `/memory list` shows them. {tally.trouble}".strip()


@dataclass(frozen=True)
class DreamKind:
    chat: Chat
    meter: Meter
    redactor: Redactor

    async def advance(self, run: Run) -> _Tally:
        """Draw facts from the new messages.

        Each call's facts are committed with the mark on its messages, so a crash reads none twice.
        """
        writer = MemoryWriter(self.meter, RunScope(run, self.chat.workspaces))
        tally, room = load(_Tally, [{}, *run.journal.values()][-1]), writer.room
        while tally.calls < _MOST_CALLS:
            news, known = await run.db.batch(
                dream_store.news(run.origin),
                dream_store.known_facts(run.origin),
            )
            if not news:
                return tally
            tally = replace(tally, calls=tally.calls + 1)
            try:
                if news := await self._of_writers(writer.scope, news):
                    tally = await self._draw(writer, news, known, room, tally)
            except (ModelError, RefusalError) as error:
                if (
                    not isinstance(error, ContextOverflowError | UnexplainedError)
                    or tally.calls == _MOST_CALLS
                ):
                    return replace(tally, trouble=str(error))
                room = max(room // 2, 1000)
            run.record(str(tally.calls), tally)
            await run.checkpoint()
        return replace(tally, trouble="More may be left for the next dream.")

    async def wind_up(self, run: Run, ending: Ending) -> None:
        pass

    async def _of_writers(self, scope: RunScope, news: list[Row]) -> list[Row]:
        """The messages of those who may add shared facts. The others are passed over for good."""
        run, writers = scope.run, scope.workspace.config.memory.writers
        direct = chat_store.is_direct(run.origin.audience)
        if writers is None or await run.db.rows(direct):
            return news
        platform = run.origin.audience.partition(":")[0]
        if not (surface := self.chat.surfaces.get(platform)):
            raise UnavailableError(f"This worker cannot ask {platform} who is among `memory.writers`.")
        allowed = set(writers)
        for speaker in {row["speaker"] for row in news} - allowed:
            if any([await surface.belongs(speaker, group, run.origin) for group in writers]):
                allowed.add(speaker)
        run.stage(dream_store.pass_over([row["id"] for row in news if row["speaker"] not in allowed]))
        return [row for row in news if row["speaker"] in allowed]

    async def _draw(
        self, writer: MemoryWriter, news: list[Row], known: list[Row], room: int, tally: _Tally
    ) -> _Tally:
        run = writer.scope.run
        known_lines = fitting(_numbered(known, "created_at"), room // 3)
        lines = fitting(_numbered(news, "sent_at"), room * 2 // 3)
        news, known = news[: len(lines)], known[: len(known_lines)]
        so_far = ["Known facts:", *known_lines, ""] if known_lines else []
        material = "\n".join([*so_far, "Messages:", *lines])
        worded = {row["text"].casefold(): row for row in known}
        added: dict[str, int] = {}
        replaced: set[int] = set()
        for drawn in (await writer.write_json(_TASK, material, _Answer)).facts:
            text = " ".join(self.redactor.redact(drawn.text).split())[: fact_store.MOST_CHARACTERS]
            said, old = _chosen(news, drawn.messages), _chosen(known, drawn.replaces)
            same = worded.get(text.casefold())
            if not (text and (said or old)) or text.casefold() in added or (same and not old):
                continue
            witness = said[-1] if said else old[0]
            fact = load(Fact, witness | {"id": await fact_store.new_id(run.db), "text": text})
            old_ids = [row["id"] for row in (*old, same) if row]
            run.stage(
                *fact_store.add(run.origin, fact),
                fact_store.drawn_from(fact.id, [row["id"] for row in said], old_ids),
            )
            added[text.casefold()] = fact.id
            replaced.update(old_ids)
        run.stage(dream_store.settle(news, list(added.values()), list(replaced)))
        return _Tally(
            tally.calls, tally.read + len(news), tally.added + len(added), tally.replaced + len(replaced)
        )


def _numbered(rows: Sequence[Row], at: str) -> list[str]:
    """Number the rows, on one line each, so that no text can pass for another speaker's.

    A date in square brackets would look like the lists of numbers that the model is asked for.
    """
    return [
        " ".join(f"{number}. ({row[at]:%Y-%m-%d}) {row['speaker_name']}: {row['text']}".split())
        for number, row in enumerate(rows, 1)
    ]


def _chosen(rows: Sequence[Row], numbers: _Numbers) -> list[Row]:
    wanted = numbers if isinstance(numbers, tuple) else (numbers,)
    return [row for number, row in enumerate(rows, 1) if number in wanted]
