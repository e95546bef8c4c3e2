"""Plugins' functions as commands, and `/plugin`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from core.base.errors import RefusalError
from core.base.text import inline_code
from core.chat import Card
from core.chat.commands import Command, Invocation
from core.plugins.calls import CrashError, call
from core.plugins.contexts import Contexts
from core.plugins.declarations import DeclaredCommand
from core.plugins.interface import PluginError
from core.plugins.loading import LoadedPlugin, docstring
from core.plugins.workspace_plugins import plugins_of
from core.safety.approvals import store as approvals
from core.safety.approvals.admission import admit_start, judge_start
from core.safety.approvals.approval import ApprovalRequest
from core.safety.approvals.verdict import CallFacts
from core.safety.audit import Audit
from core.workspaces import Problem, Workspace

COMMAND_SECONDS = 60
MAX_ANSWER = 20_000
_USAGE = "[run COMMAND]"
_UNKNOWN = "Whether it took effect is unknown, and I will not repeat it."


@dataclass(frozen=True)
class PluginCommands:
    contexts: Contexts
    audit: Audit

    @property
    def command(self) -> Command:
        """The `/plugin` command.

        Discord's menu is the same everywhere, so it has only this way to a workspace's own commands.
        """

        def choices(workspace: Workspace) -> list[str]:
            return [f"run {command.name}" for command in self.of(workspace)]

        summary = "Show the plugins, or run a command of theirs that the menu lacks"
        return Command("plugin", summary, self._plugin, _USAGE, choices=choices)

    def of(self, workspace: Workspace) -> Iterator[Command]:
        for plugin in plugins_of(workspace).loaded.values():
            for name, declared in plugin.code.commands.items():
                summary = docstring(declared.function).splitlines()[0].removesuffix(".")
                yield Command(name, summary, partial(self._run, plugin, name, declared), declared.usage)

    async def _plugin(self, invocation: Invocation) -> str | Card | None:
        workspace = invocation.thread.workspace
        verb, name, arguments, *_ = [*invocation.arguments.split(maxsplit=2), "", "", ""]
        if verb.lower() in ("", "list"):
            return invocation.thread.redactor.redact(_listing(workspace))
        if verb.lower() != "run":
            raise RefusalError(f"Write `/plugin {_USAGE}`.")
        commands = {command.name: command for command in self.of(workspace)}
        if not (command := commands.get(name.lower().removeprefix("/"))):
            raise RefusalError(f"The plugins' commands here are: {', '.join(commands) or 'none'}.")
        return await command.handler(replace(invocation, arguments=arguments))

    async def _obey_rules(self, plugin: LoadedPlugin, name: str, invocation: Invocation) -> None:
        thread, person, run = invocation.thread, invocation.person, invocation.thread.run
        subject = CallFacts(f"command:{name}", plugin.name, "read", {"arguments": invocation.arguments})

        async def request() -> ApprovalRequest:
            run.record("asked about", plugin.code.digest)
            return ApprovalRequest(subject, f"the plugin {plugin.name}", person.name)

        try:
            if run.journal.get("asked about", plugin.code.digest) != plugin.code.digest:
                raise RefusalError("Its plugin was changed while it waited. Write it again.")
            await admit_start(thread, person, await judge_start(thread, person, subject), request)
        except RefusalError as refusal:
            self.audit.note(run, "plugin.refused", f"{name} {invocation.arguments}: {refusal}", success=False)
            raise RefusalError(f"`/{name}` was not run. {refusal}") from None

    async def _run(
        self, plugin: LoadedPlugin, name: str, declared: DeclaredCommand, invocation: Invocation
    ) -> str:
        thread, run = invocation.thread, invocation.thread.run
        if "intent" in run.journal:
            return f"`/{name}` was interrupted. {_UNKNOWN}"
        if declared.admin:
            await invocation.require_admin(f"use `/{name}`")
        if not declared.read_only and (await approvals.standing(thread)).paused:
            raise RefusalError("Writes are paused.")
        await self._obey_rules(plugin, name, invocation)
        context = await self.contexts.of_thread(plugin, thread, invocation.person)
        if not declared.read_only:
            run.record("intent", name)
            self.audit.note(run, "plugin.command", f"{name} {invocation.arguments}".strip())
        await run.checkpoint()
        try:
            answer = await call(
                plugin.name, COMMAND_SECONDS, declared.function, context, invocation.arguments
            )
        except TimeoutError:
            late = f"`/{name}` took too long."
            raise RefusalError(late if declared.read_only else f"{late} {_UNKNOWN}") from None
        except CrashError as error:
            raise RefusalError(
                f"`/{name}` failed: {inline_code(thread.redactor.redact(str(error)), 1000)}"
            ) from None
        except PluginError as error:
            raise RefusalError(thread.redactor.redact(str(error))[:MAX_ANSWER]) from None
        text = thread.redactor.redact(str(answer or "Done."))
        return text if len(text) <= MAX_ANSWER else f"{text[:MAX_ANSWER]}\n\n(The rest is left out.)"


def _listing(workspace: Workspace) -> str:
    workspace_plugins, lines = plugins_of(workspace), []
    for name in sorted({*workspace_plugins.loaded, *workspace_plugins.faults}):
        if plugin := workspace_plugins.loaded.get(name):
            lines.append(f"- **{name}** ({inline_code(plugin.code.home.label)}): {_parts(plugin)}")
        if problems := workspace_plugins.faults.get(name):
            state = "has a mistake, so its last good version is in use" if plugin else "is not loaded"
            lines.append(f"- **{name}** {state}: {' '.join(_told(workspace, p) for p in problems)}")
    known = {problem for problems in workspace_plugins.faults.values() for problem in problems}
    lines += [
        f"- {_told(workspace, problem)}" for problem in workspace_plugins.problems if problem not in known
    ]
    if workspace_plugins.unused:
        lines.append(f"- Not in `plugins.enabled`: {', '.join(map(inline_code, workspace_plugins.unused))}")
    if disabled := workspace.config.plugins.disabled:
        lines.append(f"- Turned off: {', '.join(map(inline_code, disabled))}")
    return "\n".join(lines) or "This workspace has no plugins."


def _told(workspace: Workspace, problem: Problem) -> str:
    """Describe a problem without the machine's folders."""
    root, file = workspace.path.absolute().parent, problem.file.absolute()
    short = file.relative_to(root) if file.is_relative_to(root) else file.relative_to(file.parent)
    return inline_code(str(replace(problem, file=short)), 1000)


def _parts(plugin: LoadedPlugin) -> str:
    has, declared = plugin.code, plugin.code.declared
    named = {
        "Tools": list(has.tools),
        "Commands": [f"/{name}" for name in has.commands],
        "Trigger sources": list(has.sources),
        "Skills": list(has.skills),
        "MCP servers": list(has.servers),
        "Marked read-only": declared.marks,
    }
    sentences = [declared.description.removesuffix(".")]
    sentences += [f"{title}: {', '.join(map(inline_code, names))}" for title, names in named.items() if names]
    sentences += ["A prompt note"] * bool(plugin.note) + ["A memory provider"] * (declared.memory is not None)
    return " ".join(f"{sentence}." for sentence in sentences if sentence) or "It adds nothing."
