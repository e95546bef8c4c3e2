"""The commands that show and change what the gate goes by."""

from dataclasses import dataclass

from core.base.errors import RefusalError
from core.base.text import inline_code
from core.chat.commands import Invocation
from core.chat.reach_store import Reach
from core.engine.registry import Registry
from core.engine.tools import Tool, Toolbox
from core.engine.tools.toolbox import LOAD_TOOLS
from core.safety.approvals import store
from core.safety.approvals.admission import judge
from core.safety.approvals.approval import covered
from core.safety.approvals.verdict import Allow, CallFacts, Deny, depends_on_arguments, stricter, whole_tool
from core.safety.audit import Audit
from core.workspaces.fields import STRICTEST_FIRST

GRANTS_LISTED = 30
_MEANINGS = {
    "plan": "nothing is changed",
    "ask": "every change needs approval",
    "accept-edits": "file edits run unasked, and other changes need approval",
    "guarded": "changes run unasked, unless a rule, a danger or untrusted text calls for approval",
    "auto": "only rules and dangerous calls ask for approval",
}


@dataclass(frozen=True)
class GateCommands:
    registry: Registry
    audit: Audit

    async def mode(self, invocation: Invocation) -> str:
        thread, in_thread = invocation.thread, invocation.call.in_thread
        workspace, run = thread.workspace, thread.run
        where = "this thread" if in_thread else f"the workspace {workspace.name}"
        current = (await store.standing(thread, in_thread=in_thread)).mode
        if not invocation.arguments:
            return f"The mode of {where} is **{current}**: {_MEANINGS[current]}."
        word = invocation.arguments.lower().replace("_", "-").replace(" ", "-")
        mode = next((mode for mode in STRICTEST_FIRST if mode == word), None)
        if mode is None:
            raise RefusalError(f"The modes are {', '.join(STRICTEST_FIRST)}.")
        if workspace.allowance.effective_mode(mode) != mode:
            raise RefusalError(f"The operator's policy does not allow the mode {mode} here.")
        if not in_thread or stricter(mode, current) != mode:
            await invocation.require_admin("loosen the mode" if in_thread else "set the workspace's mode")
        over = (
            (await store.standing(thread, in_thread=False)).mode
            if in_thread
            else workspace.config.approval_mode
        )
        run.stage(store.set_mode(workspace.name, run.origin.conversation if in_thread else "", mode, over))
        self.audit.note(run, "mode", f"{mode} for {where}, was {current}")
        return f"The mode of {where} is now **{mode}**: {_MEANINGS[mode]}."

    async def permissions(self, invocation: Invocation) -> str:
        verb, _, name = invocation.arguments.partition(" ")
        verb, name, run = verb.lower(), name.strip(" `"), invocation.thread.run
        if verb in ("", "list"):
            return await self._standings(invocation)
        if (verb, name) == ("grants", ""):
            return await _grants(invocation)
        if (verb, bool(name)) not in (("allow", True), ("deny", True), ("revoke", True), ("reset", False)):
            raise RefusalError(
                "Write `/permissions`, then nothing, `allow TOOL`, `deny TOOL`, `grants`, `revoke ID` or `reset`."
            )
        await invocation.require_admin("change permissions")
        if verb == "allow":
            return await self._allow(invocation, name)
        if verb == "revoke":
            return await self._revoke(invocation, name.lower())
        granted = [
            row["tool"].lower() for row in await run.db.rows(store.granted_tools(run.origin.workspace))
        ]
        if name and name.lower() not in granted:
            raise RefusalError("That tool has no grant. To forbid it, add a `deny` rule to workspace.yaml.")
        run.stage(store.revoke(run.origin.workspace, name or None))
        self.audit.note(run, "grant.revoked", name or "all")
        return f"`{name}` is no longer granted." if name else "All grants are taken back."

    async def _revoke(self, invocation: Invocation, grant_id: str) -> str:
        run = invocation.thread.run
        if not (grant := await run.db.row(store.grants(Reach.of(run.origin), 1, only=grant_id))):
            raise RefusalError("There is no such grant, or no longer. `/permissions grants` lists them.")
        tool = grant["tool"].partition(" ")[0]
        run.stage(store.revoke_one(run.origin.workspace, grant_id))
        self.audit.note(run, "grant.revoked", f"{tool} (grant {grant_id})")
        return f"That grant of {inline_code(tool)} is revoked."

    async def _allow(self, invocation: Invocation, name: str) -> str:
        run = invocation.thread.run
        if not store.may_grant(invocation.thread):
            raise RefusalError("The operator's policy does not allow grants here.")
        tool = next(
            (tool for tool in await self._tools(invocation) if tool.name.lower() == name.lower()), None
        )
        if tool is None:
            raise RefusalError("No agent here has that tool. `/permissions` lists them.")
        run.stage(store.grant(run.origin, whole_tool(tool.name), invocation.person.key, everywhere=True))
        self.audit.note(run, "grant", f"{tool.name} always")
        return f"`{tool.name}` now runs unasked in this workspace, unless a rule, a danger or untrusted text asks."

    async def _tools(self, invocation: Invocation) -> list[Tool]:
        thread = invocation.thread
        tools: dict[str, Tool] = {}
        for agent in thread.workspace.agents:
            offered = await self.registry.tools_for(thread, invocation.person, agent)
            tools |= {tool.name: tool for tool in Toolbox(offered, agent) if tool.name != LOAD_TOOLS}
        return [tool for _, tool in sorted(tools.items())]

    async def _standings(self, invocation: Invocation) -> str:
        thread = invocation.thread
        standing = await store.standing(thread, in_thread=invocation.call.in_thread)
        lines = []
        for tool in await self._tools(invocation):
            verdict = await judge(
                thread, invocation.person, CallFacts(tool.name, tool.group, tool.effect, {}), standing
            )
            if isinstance(verdict, Allow):
                text = f"runs unasked, as {verdict.reason}"
            else:
                text = f"refused. {verdict.reason}" if isinstance(verdict, Deny) else "needs approval"
            scopes = sorted(
                grant.partition(" ")[2] for grant in standing.granted if grant.startswith(f"{tool.name} ")
            )
            if scopes and "*" not in scopes:
                text += f" (granted for {inline_code(covered(scopes), 500)})"
            if depends_on_arguments(thread.workspace.config, tool.name, tool.group):
                text += " (a rule applies to some arguments)"
            lines.append(f"- `{tool.name}`: {text}")
        if not lines:
            return "No agent of this workspace has any tools."
        return "\n".join([f"For you, here, in the mode **{standing.mode}**:", "", *lines])

    async def pause(self, invocation: Invocation) -> str:
        await invocation.require_admin("pause the workspace")
        run = invocation.thread.run
        if invocation.arguments:
            raise RefusalError("`/pause` takes nothing more. The operator pauses all with `watchbill pause`.")
        run.stage(store.pause(run.origin.workspace, by_operator=False))
        self.audit.note(run, "pause", run.origin.workspace)
        return f"Writes are paused in **{run.origin.workspace}**, and its triggers held, until `/unpause`."

    async def unpause(self, invocation: Invocation) -> str:
        await invocation.require_admin("unpause the workspace")
        run = invocation.thread.run
        if any(row["by_operator"] for row in await run.db.rows(store.paused(run.origin.workspace))):
            raise RefusalError("The operator has paused writes, and lifts that with `watchbill unpause`.")
        run.stage(store.unpause(run.origin.workspace, by_operator=False))
        self.audit.note(run, "unpause", run.origin.workspace)
        return "Writes may run again."


async def _grants(invocation: Invocation) -> str:
    await invocation.require_admin("list the grants")
    thread, origin = invocation.thread, invocation.thread.run.origin
    rows = await thread.run.db.rows(store.grants(Reach.of(origin), GRANTS_LISTED + 1))
    lines = []
    for row in rows[:GRANTS_LISTED]:
        tool, _, scope = row["tool"].partition(" ")
        what = f" for {inline_code(covered([scope]))}" if row["is_visible"] and scope not in ("", "*") else ""
        where = "for one person in one thread" if row["conversation"] else "for everyone"
        lines.append(f"- `{row['id']}`: {inline_code(tool)}{what}, {where}, since {row['at']:%Y-%m-%d}")
    if len(rows) > GRANTS_LISTED:
        lines.append("- And more, which `/console` lists.")
    return (
        "\n".join([*lines, "", "`/permissions revoke ID` takes one back."])
        if lines
        else "Nothing is granted."
    )
