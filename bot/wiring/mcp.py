"""Joins MCP."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from bot.secret_key import secret_keys
from bot.settings import variables
from bot.wiring.parts import Parts
from core.base.findings import Finding
from core.content.skills.selection import LOAD_SKILL
from core.delegation import background
from core.engine.registry import Registry
from core.engine.tools import Tool
from core.helpdesk.hand_over import ESCALATE
from core.mcp import McpService, ServerStatus
from core.memory.recall.render import READ_SOURCE
from core.plugins.workspace_plugins import plugins_of
from core.safety.approvals.idle_rules import KnownTool, idle_rules
from core.workspaces import Workspace


def _finding(workspace: str, status: ServerStatus) -> Finding:
    subject = f"MCP server {status.name} of {workspace}"
    if status.state == "needs sign-in":
        return Finding(subject, "warn", f"Sign in with `/mcp login {status.name}` in the chat.")
    if status.state not in ("connected", "disabled"):
        return Finding(
            subject, "fail", status.problem or "It does not answer. See its log in the data folder."
        )
    dropped = "".join(f" {name} is left out: {why}" for name, why in status.dropped.items())
    text = f"{len(status.tools)} tools.{dropped}" if status.state == "connected" else "It is turned off."
    return Finding(subject, "warn" if dropped else "ok", text)


def known_tools(registry: Registry, workspace: Workspace, of_servers: Sequence[Tool]) -> list[KnownTool]:
    described = [*registry.tools, *of_servers]
    return [
        *(KnownTool(tool.name, tool.group, tool.parameters.get("properties", ())) for tool in described),
        *(KnownTool(name, group) for name, group in registry.sourced_tools.items()),
        *(KnownTool(name) for name in (LOAD_SKILL, READ_SOURCE, ESCALATE, background.TOOL)),
        *(
            KnownTool(name, tool.group)
            for plugin in plugins_of(workspace).loaded.values()
            for name, tool in plugin.code.tools.items()
        ),
    ]


def wire(parts: Parts) -> None:
    settings = parts.settings
    mcp = parts.shared.mcp = McpService(
        parts.db,
        parts.chat.workspaces,
        variables(),
        settings.data_dir / "logs",
        lambda: secret_keys(settings),
        settings.base_url,
        parts.audit.redactor.add,
    )

    @asynccontextmanager
    async def connections() -> AsyncIterator[None]:
        async with mcp:
            await mcp.warm()
            yield

    async def examine() -> list[Finding]:
        findings: list[Finding] = []
        async with mcp:
            for workspace in parts.chat.workspaces:
                statuses = await mcp.statuses(workspace)
                findings += (_finding(workspace.name, status) for status in statuses)
                if all(status.state == "connected" for status in statuses):
                    listed = [tool for status in statuses for tool in status.tools]
                    findings += idle_rules(workspace, known_tools(parts.registry, workspace, listed))
                elif workspace.config.rules:
                    why = "They are not checked for misspelt tools while an MCP server is not connected."
                    findings.append(Finding(f"Rules of {workspace.name}", "warn", why))
        return findings

    parts.examiners.append(examine)
    mcp.register(parts.registry)
    parts.worker_services.append(connections)
    parts.change_listeners.append(mcp.workspaces_changed)
