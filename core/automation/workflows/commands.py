"""`/workflow`, the commands that workflows name, and the buttons of a workflow's card."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from core.automation.workflows import render, store
from core.automation.workflows.form import completed
from core.automation.workflows.progress import WORKFLOW, WorkflowInput, standings, tries_of
from core.automation.workflows.start import new_run
from core.automation.workflows.typed import DASHES, assign, usage, usage_of_inputs
from core.base.db import Row
from core.base.errors import RefusalError
from core.base.records import load
from core.base.text import inline_code
from core.chat import Thread
from core.chat.commands import Command, Invocation, Option
from core.engine.registry import Registry
from core.runs import Child, Ending
from core.runs import store as runs
from core.safety.audit import Audit
from core.workspaces import ConfigFile, Problem, Workspace
from core.workspaces.problems import nearest
from core.workspaces.scan import GLOBAL
from core.workspaces.workflows import Workflow

USAGE = "list|run NAME|cancel ID|retry ID|history|output ID"
MAX_LAST = 50
_PROBLEMS_SHOWN = 5

_HELP = (
    "Write `/workflow` and one of: `list`, `run NAME [INPUT=VALUE] [--bg]`, `cancel ID`, `retry ID`, "
    "`history [NAME] [--last N]`, `output ID STEP`."
)
_HISTORY = re.compile(rf"(\w[\w-]*)?\s*(?:{DASHES}last[\s=]*([0-9]{{1,9}})(?:\s+(\w[\w-]*))?)?")
_NUMBER = re.compile(r"#?([0-9]{1,18})")


def choices(workspace: Workspace) -> list[str]:
    return [f"{verb} {name}" for verb in ("run", "history") for name in workspace.workflows]


def _options(workflow: Workflow) -> tuple[Option, ...]:
    return tuple(
        Option(
            name,
            " ".join(wanted.description.split())
            or (f"Default: {wanted.default}" if wanted.default else name),
            wanted.type,
            wanted.spelled_choices,
            required=wanted.default is None,
        )
        for name, wanted in workflow.inputs.items()
    )


def _first_word(text: str) -> tuple[str, str]:
    word, *rest = text.split(maxsplit=1) or [""]
    return word.lower(), "".join(rest).strip()


@dataclass(frozen=True)
class WorkflowCommands:
    registry: Registry
    audit: Audit

    def of(self, workspace: Workspace) -> Iterator[Command]:
        """The commands that a workspace's workflows name. None can replace a built-in one."""
        claimants: dict[str, list[Workflow]] = {}
        for document in workspace.workflows.values():
            if (name := document.value.command) and name not in self.registry.commands.names:
                claimants.setdefault(name, []).append(document.value)
        for name, (workflow, *rivals) in claimants.items():
            summary = (
                " ".join(workflow.description.split()).removesuffix(".")
                or f"Run the workflow {workflow.name}"
            )
            handler = partial(self._own_command, [each.name for each in (workflow, *rivals)])
            yield Command(name, summary, handler, usage_of_inputs(workflow), options=_options(workflow))

    async def _own_command(self, names: Sequence[str], invocation: Invocation) -> str | None:
        if len(names) > 1:
            listed = " and ".join(f"`{name}`" for name in names)
            raise RefusalError(f"The workflows {listed} have the same command. Write `/workflow run NAME`.")
        return await self._run_named(invocation, names[0])

    async def handle(self, invocation: Invocation) -> str | None:
        verb, rest = _first_word(invocation.arguments)
        verbs = {
            "list": _list,
            "run": self._run,
            "cancel": _cancel,
            "retry": self._retry,
            "history": _history,
            "output": _output,
        }
        if handler := verbs.get(verb or "list"):
            return await handler(replace(invocation, arguments=rest))
        raise RefusalError(_HELP)

    async def _run(self, invocation: Invocation) -> str | None:
        early = re.match(rf"{DASHES}bg\s+", invocation.arguments)
        name, typed = _first_word(invocation.arguments[early.end() if early else 0 :])
        return await self._run_named(replace(invocation, arguments=f"{typed} --bg" if early else typed), name)

    async def _run_named(self, invocation: Invocation, name: str) -> str | None:
        thread = invocation.thread
        document = _find(thread, name)
        given, background = assign(document.value, invocation.arguments)
        inputs = completed(thread, document, {**given, **invocation.call.values})
        job = WorkflowInput(document.value, inputs, invocation.person.name, background)
        answer = await self._start(invocation, job, f"{thread.run.key}/workflow")
        if problems := [problem for problem in thread.workspaces.problems if problem.file == document.path]:
            return f"Started the last good version of {job.workflow.name}. Its file has a fault.\n{_listed(problems)}"
        return answer

    async def _start(self, invocation: Invocation, job: WorkflowInput, key: str) -> str | None:
        run = invocation.thread.run
        details = " ".join([job.workflow.name, *(f"{name}={value!r}" for name, value in job.inputs.items())])
        try:
            run.stage(
                runs.start(await new_run(self.registry, invocation.thread, invocation.person, job, key))
            )
        except RefusalError:
            self.audit.note(run, "workflow.refused", details, success=False)
            raise
        self.audit.note(run, "workflow.retry" if job.kept else "workflow.start", details)
        # Discord shows a slash command as unanswered until something is said to it.
        if not invocation.call.private or "form for" in run.journal:
            return None
        return f"Started {job.workflow.name}."

    async def _retry(self, invocation: Invocation) -> str | None:
        number = invocation.arguments.lower().removesuffix(" anyway").strip()
        row, run = await _target(replace(invocation, arguments=number)), invocation.thread.run
        if row["requester"] != invocation.person.key:
            await invocation.require_admin("retry someone else's workflow")
        job, children = load(WorkflowInput, row["input"]), await _children(invocation, row["id"])
        if _find(invocation.thread, job.workflow.name).value.lock != job.workflow.lock:
            raise RefusalError(f"The lock of {job.workflow.name} has changed since. Start a new run.")
        steps = standings(job, children, run.now())
        if not invocation.arguments.lower().endswith(" anyway"):
            await _refuse_if_interrupted(invocation, row["id"], job, children)
        if not row["finished_at"]:
            failed = [step for step in job.workflow.steps if steps[step.id].state in ("failed", "stopped")]
            if row["ending"] or not failed:
                raise RefusalError(f"Run {row['id']} is still {'stopping' if row['ending'] else 'at work'}.")
            run.stage(runs.signal(row["id"], [tries_of(step, children)[-1].id for step in failed]))
            self.audit.note(run, "workflow.retry", job.workflow.name)
            return f"Trying {', '.join(step.id for step in failed)} again."
        kept = {name: standing for name, standing in steps.items() if standing.state == "done"}
        if len(kept) == len(steps):
            raise RefusalError(
                f"Every step of run {row['id']} succeeded. Write {usage(job.workflow)} for a new run."
            )
        if any(child.status == "done" and child.result is None for child in children):
            raise RefusalError(f"Some results of run {row['id']} have been erased, so it cannot be resumed.")
        # One key for all who retry this run, so that two presses at once cannot repeat a step.
        key = f"workflow-retry:{row['id']}"
        if later := await run.db.row(store.with_key(key)):
            raise RefusalError(f"Run {row['id']} has been retried already, as run {later['id']}.")
        return await self._start(invocation, replace(job, started_by=invocation.person.name, kept=kept), key)


async def _refuse_if_interrupted(
    invocation: Invocation, run_id: int, job: WorkflowInput, children: Sequence[Child]
) -> None:
    for step in job.workflow.steps:
        tries = tries_of(step, children)
        if tries and await invocation.thread.run.db.row(store.was_interrupted(tries[-1].id)):
            raise RefusalError(
                f"The step {step.id} was ended during a change, which may have taken effect. "
                f"Check that it did not, and then write `/workflow retry {run_id} anyway`."
            )


def _find(thread: Thread, name: str) -> ConfigFile[Workflow]:
    workspace = thread.workspace
    if document := workspace.workflows.get(name):
        return document
    folders = (workspace.path, thread.workspaces.root / GLOBAL)
    broken = [
        problem
        for problem in thread.workspaces.problems
        if problem.file.parent.name.lower() == "workflows" and problem.file.parent.parent in folders
    ]
    if own := [problem for problem in broken if problem.file.name.lower().partition(".")[0] == name]:
        raise RefusalError(f"That workflow cannot run until its file is mended.\n{_listed(own)}")
    meant = nearest(name, workspace.workflows)
    hint = f"Did you mean `{meant}`?" if meant else "`/workflow list` names those that there are."
    doubt = f"\nIt may be in a file that cannot be read.\n{_listed(broken)}" if broken and not meant else ""
    raise RefusalError(f"This workspace has no such workflow. {hint}{doubt}" if name else _HELP)


def _listed(problems: Sequence[Problem]) -> str:
    return "\n".join(
        f"- {inline_code(f'{problem.file.name}:{problem.line}')}: {problem.cause}. {problem.cure}"
        for problem in problems[:_PROBLEMS_SHOWN]
    )


async def _children(invocation: Invocation, run_id: int) -> list[Child]:
    return load(list[Child], await invocation.thread.run.db.rows(runs.children(run_id)))


async def _target(invocation: Invocation) -> Row:
    if not (number := _NUMBER.fullmatch(invocation.arguments)):
        raise RefusalError("Give the number of the run, which its card and `/workflow history` show.")
    row = await replace(invocation, arguments=number[1]).target(WORKFLOW)
    if row["input"] is None:
        raise RefusalError(f"Run {row['id']} has been erased.")
    return row


async def _list(invocation: Invocation) -> str:
    workflows = [document.value for document in invocation.thread.workspace.workflows.values()]
    lines = [f"- {usage(workflow)} {workflow.description}".rstrip() for workflow in workflows]
    return "\n".join(lines) or "This workspace has no workflows. They go in `workflows/`, in its folder."


async def _cancel(invocation: Invocation) -> str:
    row = await _target(invocation)
    if row["finished_at"]:
        raise RefusalError(f"Run {row['id']} has already ended.")
    invocation.thread.run.stage(
        runs.end(row["id"], Ending("stopped", f"Cancelled by {invocation.person.name}."))
    )
    return f"Run {row['id']} is cancelled."


async def _history(invocation: Invocation) -> str:
    run, asked = invocation.thread.run, _HISTORY.fullmatch(invocation.arguments.lower())
    if not asked or not 1 <= (last := int(asked[2] or 10)) <= MAX_LAST:
        raise RefusalError(f"Write `/workflow history [NAME] [--last N]`, with N from 1 to {MAX_LAST}.")
    lines = []
    for row in await run.db.rows(store.history(run.origin, asked[1] or asked[3], last)):
        state = (row["result"] or row["status"]) if row["finished_at"] else "running"
        took = render.duration(((row["finished_at"] or run.now()) - row["created_at"]).total_seconds())
        lines.append(
            f"- {row['id']}: `{row['name']}`, {state}, {took}, {row['tokens']:,} tokens, "
            f"started {row['created_at']:%Y-%m-%d %H:%M %Z} by `{row['started_by'].replace('`', '')}`"
        )
    return "\n".join(lines) or "I know of no such runs here."


async def _output(invocation: Invocation) -> str:
    run, (word, name) = invocation.thread.run, _first_word(invocation.arguments)
    number = _NUMBER.fullmatch(word)
    if not number or not (row := await run.db.row(store.visible(run.origin, int(number[1])))):
        raise RefusalError("Write `/workflow output ID STEP`, with a number that `/workflow history` shows.")
    job, name = load(WorkflowInput, row["input"]), invocation.call.values.get("step", name).strip().lower()
    steps = {step.id: step for step in job.workflow.steps}
    if name not in steps:
        raise RefusalError(f"Name one of its steps: {', '.join(f'`{name}`' for name in steps)}.")
    standing = standings(job, await _children(invocation, int(number[1])), run.now())[name]
    return render.output(steps[name], standing)
