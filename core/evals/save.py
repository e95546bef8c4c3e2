"""`/eval save`: hands a thread over as a case's file. It writes nothing to the workspace."""

import asyncio
import re
from dataclasses import dataclass, replace

from core.base.errors import RefusalError, UnavailableError, WatchbillError
from core.base.records import load
from core.base.text import clip, code_block, inline_code
from core.chat import ON_PAGE, File, Reply, Thread
from core.chat.commands import Command, Invocation
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.evals.case import Case
from core.evals.case_text import as_yaml
from core.evals.exchange import Exchange, read_exchange
from core.evals.from_thread import read_thread, to_case
from core.evals.loading import FOLDER
from core.evals.scrubbing import Scrubber, possible_names
from core.safety.audit import Audit
from core.workspaces.syntax import MAX_BYTES

MAX_SENTENCE = 1000
MAX_PRIVATE_CHARACTERS = 10_000
_ANSWER_CHARACTERS = 600
_POSSIBLE_NAMES = 15
_TYPED = re.compile(
    r"""save (?: \s+ (?!run\s+\#?[0-9]) [`"“']? (?P<name>\w[\w-]{0,63}) (?:\.ya?ml)? [`"”']? [:,]? )?
    (?: \s+ run \s+ \#? (?P<run>[1-9][0-9]{0,17}) [:,]? )? (?: \s+ (?P<right>.+) )?""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_USAGE = (
    "Write `/eval save NAME` in a thread, with a name of letters, digits and dashes. "
    "After it, `run 123` chooses another answer, and a sentence says what a right answer does."
)
SAVED = "case"
"""The step of the journal that holds the `SavedCase`."""


@dataclass(frozen=True)
class SavedCase:
    file_name: str
    text: str
    """The file's YAML."""
    run_id: int
    expects: tuple[str, ...]
    """The keys under `expect`."""
    notes: tuple[str, ...]
    possible_names: tuple[str, ...]
    """Words in the file that a person should look over."""


def register(registry: Registry, meter: Meter, audit: Audit) -> None:
    summary = "Turn this thread into a test case (admins)"
    registry.add_command(
        Command("eval", summary, SaveCommand(meter, audit), "save [NAME] [run N] [SENTENCE]")
    )


async def save_case(
    meter: Meter, thread: Thread, name: str = "", run_id: int | None = None, right: str = ""
) -> SavedCase:
    """Write the file for a turn that this channel may see, or else for the thread's last."""
    run = thread.run
    exchange = await read_exchange(run.db, thread.redactor, run.origin, run_id)
    if exchange.doubt and not right:
        which = f" run {run_id}" if run_id else ""
        raise RefusalError(
            f"I will not take run {exchange.run_id} as right, since {exchange.doubt}. Say what a right answer does, "
            f"like `/eval save NAME{which} The answer says who is on call.`"
        )
    more_texts = [re.sub("[-_]", " ", name), right]
    exchange, scrubber = await read_thread(meter, thread, exchange.run_id, more_texts)
    agents = [agent.name for agent in thread.workspace.agents]
    case = await asyncio.to_thread(to_case, exchange, scrubber, right, agents=agents)
    return await asyncio.to_thread(_as_file, case, exchange, scrubber, name)


def _as_file(case: Case, exchange: Exchange, scrubber: Scrubber, name: str) -> SavedCase:
    comments = [f"Saved from run {exchange.run_id}.", *exchange.notes]
    if exchange.answer:
        label = f"Not taken as right, since {exchange.doubt}" if exchange.doubt else "The answer was"
        comments.append(f"{label}: {clip(scrubber.text(exchange.answer), _ANSWER_CHARACTERS)}")
    text = as_yaml(case, comments)
    if len(text.encode()) > MAX_BYTES:
        raise RefusalError(f"The case would be larger than {MAX_BYTES // 1024} KiB. Write it by hand.")
    # The loader skips a file whose name begins with an underscore.
    stem = re.sub(r"[^\w-]+", "-", scrubber.name(name).lower()).strip("_-") or f"run-{exchange.run_id}"
    left = possible_names("\n".join(map(scrubber.text, exchange.texts())))
    return SavedCase(
        f"{stem}.yaml",
        text,
        exchange.run_id,
        tuple(sorted(case.expect.given)),
        exchange.notes,
        tuple(words for words in left[:_POSSIBLE_NAMES] if words in text),
    )


@dataclass(frozen=True)
class SaveCommand:
    meter: Meter
    audit: Audit

    async def __call__(self, invocation: Invocation) -> str:
        await invocation.require_admin("save a case, since it holds tools' results")
        thread, run = invocation.thread, invocation.thread.run
        if SAVED not in run.journal:
            run.record(SAVED, await self._save(invocation))
        saved = load(SavedCase, run.journal[SAVED])
        if invocation.call.reply_route == ON_PAGE:
            return _instructions(saved, thread.workspace.name, thread.workspace.path.name)
        if await thread.visibility() != "shared":
            await thread.outbox.send(SAVED, File(saved.file_name, saved.text.encode()))
        elif len(saved.text) <= MAX_PRIVATE_CHARACTERS:
            # Other organisations have seen the messages, but not the tools' results.
            await thread.tell(Reply(code_block(saved.text)), invocation.call.reply_route)
            saved = replace(saved, possible_names=())
        else:
            raise RefusalError(
                "Other organisations would see a file here, and the case is too long for a private reply. "
                "Write it by hand."
            )
        return _instructions(saved, thread.workspace.name, thread.workspace.path.name)

    async def _save(self, invocation: Invocation) -> SavedCase:
        typed = _TYPED.fullmatch(invocation.arguments.strip())
        if not typed or (typed["right"] and not (typed["name"] or typed["run"])):
            raise RefusalError(_USAGE)
        if len(right := typed["right"] or "") > MAX_SENTENCE:
            raise RefusalError(f"Keep the sentence within {MAX_SENTENCE:,} characters.")
        if not (run_id := typed["run"] and int(typed["run"])):
            invocation.require_thread()
        try:
            saved = await save_case(self.meter, invocation.thread, typed["name"] or "", run_id or None, right)
        except (RefusalError, UnavailableError):
            raise
        except WatchbillError as error:
            raise RefusalError(
                f"I saved nothing, since I could not look for people's names. {error}"
            ) from None
        self.audit.note(invocation.thread.run, "eval.save", f"run {saved.run_id}")
        return saved


def _instructions(saved: SavedCase, workspace: str, folder: str) -> str:
    path, command = f"{folder}/{FOLDER}/{saved.file_name}", f"watchbill eval --workspace {workspace}"
    lines = [
        f"That is run {saved.run_id} as a case. Commit it as {inline_code(path)} in the workspaces folder, "
        f"and run {inline_code(command)}.",
        f"Under `expect` it has {', '.join(map(inline_code, saved.expects))}.",
    ]
    if saved.expects == ("agent",):
        lines.append(
            "So any answer passes. Add `answer_has`, or save it again with a sentence after the name."
        )
    warning = "Read it first: I replaced the secrets and people that I found, and may have missed some."
    if saved.possible_names:
        warning += f" These are still in it: {', '.join(map(inline_code, saved.possible_names))}."
    return "\n\n".join([" ".join([*lines, *saved.notes]), warning])
