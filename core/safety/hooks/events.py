"""When hooks run, and what they are told."""

import asyncio
import json
import logging
from collections.abc import Mapping

from core.base.errors import RefusalError
from core.base.text import clip
from core.chat import Person, Thread
from core.chat.commands import Command, Invocation
from core.engine.registry import AgentContext, Registry
from core.engine.tools import Call
from core.safety.hooks.process import run_hook
from core.safety.hooks.verdict import BrokenHookError, context_from
from core.workspaces import Agent, Hook, HookEvent, Workspace
from core.workspaces.secrets import Redactor

log = logging.getLogger(__name__)

MAX_REASON_CHARACTERS = 2_000


class Hooks:
    def __init__(self, redactor: Redactor | None = None) -> None:
        self._redactor = redactor or Redactor()

    def register(self, registry: Registry) -> None:
        registry.request_checks.append(self.before_request)
        registry.answer_listeners.append(self.after_answer)
        registry.add_command(Command("hooks", "List this workspace's hooks", self._list))

    async def before_tool(self, call: Call) -> None:
        """Raise `RefusalError` unless every matching hook lets the call pass."""
        name, group = call.tool.name, call.tool.group
        # The last is Claude Code's name for an MCP tool, which a pasted matcher uses.
        names = (name, group, f"mcp__{group}__{name.removeprefix(f'{group}_')}") if group else (name,)
        for hook in _guards(call.thread.workspace, "PreToolUse"):
            if hook.matches(*names):
                fields = {
                    "tool_name": name,
                    "tool_input": dict(call.arguments),
                    "tool_use_id": f"{call.thread.run.id}.{call.step}",
                }
                await self._run(hook, call.thread, call.person, call.agent, fields)

    async def before_request(self, agent_context: AgentContext) -> str | None:
        """What the hooks add to a request. Raises `RefusalError` if one blocks it."""
        thread, fields = agent_context.thread, {"prompt": agent_context.text}
        texts = [
            await self._run(hook, thread, agent_context.person, agent_context.agent, fields)
            for hook in _guards(thread.workspace, "UserPromptSubmit")
        ]
        return "\n\n".join(filter(None, texts)) or None

    async def after_answer(self, agent_context: AgentContext, answer: str) -> None:
        """Run the hooks that follow an answer.

        Each hook runs at most once. The answer is out, so a failure is only logged.
        """
        thread, run = agent_context.thread, agent_context.thread.run
        fields = {"stop_hook_active": False, "last_assistant_message": answer}
        for hook in thread.workspace.hooks:
            # Named by its command: hooks.json may be edited between a crash and the next try.
            if hook.event == "Stop" and (step := f"hook:Stop:{hook.digest}") not in run.journal:
                run.record(step, True)
                try:
                    await self._run(hook, thread, agent_context.person, agent_context.agent, fields)
                except RefusalError:
                    # What it printed may quote the answer.
                    log.warning("Run %d: the Stop hook at %s failed. Try it by hand.", run.id, _place(hook))

    async def _run(
        self, hook: Hook, thread: Thread, person: Person, agent: Agent, fields: Mapping[str, object]
    ) -> str:
        run, workspace = thread.run, thread.workspace
        # `default` may have no folder, and then has only the hooks of the user scope.
        exists = await asyncio.to_thread(workspace.path.is_dir)
        folder = workspace.path if exists else hook.source.parent
        message = {
            "hook_event_name": hook.event,
            "session_id": run.origin.conversation,
            "cwd": str(folder),
            "workspace": workspace.name,
            "agent": agent.name,
            "user": person.key,
            "run_id": run.id,
            **fields,
        }
        # Not escaped to ASCII, so that a guard written with grep sees the text.
        stdin = f"{json.dumps(message, ensure_ascii=False)}\n".encode(errors="backslashreplace")
        await run.checkpoint()
        try:
            words = workspace.allowance.command_line(hook.command, folder)
            return context_from(await run_hook(words, folder, stdin, hook.timeout))
        except RefusalError as refusal:
            raise RefusalError(self._shown(str(refusal))) from None
        except TimeoutError:
            fault = f"took more than {hook.timeout:g} seconds"
        except OSError as error:
            fault = f"could not start {words[0]}: {error.strerror}"
        except ValueError as error:
            fault = f"may not run: {error}"
        except BrokenHookError as error:
            fault = str(error)
        raise RefusalError(self._shown(f"Blocked, because the {hook.event} hook at {_place(hook)} {fault}"))

    def _shown(self, text: str) -> str:
        return clip(self._redactor.redact(text), MAX_REASON_CHARACTERS)

    async def _list(self, invocation: Invocation) -> str:
        workspace = invocation.thread.workspace
        if workspace.hooks_problem:
            return _unreadable(workspace)
        if not workspace.hooks:
            return "This workspace has no hooks. They go in `hooks.json`, in its folder."
        # A command may hold a secret that the redactor does not know.
        is_admin = await invocation.thread.is_admin(invocation.person)
        lines = []
        for hook in workspace.hooks:
            tools = f" on {hook.matcher or '*'}" if hook.event == "PreToolUse" else ""
            lines.append(f"{hook.event}{tools} ({_place(hook)}, up to {hook.timeout:g} s)")
            if is_admin and invocation.call.private:
                lines.append(f"  {self._shown(hook.command)}")
        listing = "\n".join(lines).replace("```", "'''")
        return f"```\n{listing}\n```"


def _guards(workspace: Workspace, event: HookEvent) -> list[Hook]:
    if workspace.hooks_problem:
        raise RefusalError(_unreadable(workspace))
    return [hook for hook in workspace.hooks if hook.event == event]


def _unreadable(workspace: Workspace) -> str:
    return (
        f"The hooks of {workspace.name} cannot be read, so requests and tool calls are blocked. "
        "`watchbill check` shows what to mend in `hooks.json`."
    )


def _place(hook: Hook) -> str:
    return f"{hook.source.parent.name}/{hook.source.name}:{hook.line}"
