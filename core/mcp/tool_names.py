"""The names that models call a server's tools by."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence

from core.engine.tools.toolbox import wants
from core.workspaces import Agent, Workspace

MAX_LENGTH = 64
MAX_PREFIX = 40


def legal(text: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", text)


def stem(prefix: str) -> str:
    """What the names of a server's tools begin with."""
    if len(prefix) > MAX_PREFIX:
        prefix = f"{prefix[: MAX_PREFIX - 9]}-{_digest(prefix)}"
    return prefix and f"{legal(prefix).removesuffix('_')}_"


def name_all(
    own: str, tools: Iterable[str], taken: Collection[str] = (), stems: Sequence[str] = ()
) -> dict[str, str]:
    """Name each tool. Grants and rules hold names, so neither order nor who is connected may matter.

    `stems` are those of the workspace's other servers. A name that one of them could use gets a digest.
    """
    theirs = tuple(other for other in stems if len(other) > len(own))
    names: dict[str, str] = {}
    used = set(taken)
    for tool in sorted(tools, key=lambda tool: (legal(tool) != tool, tool)):
        name = own + legal(tool)
        if not name or len(name) > MAX_LENGTH or name in used or name.startswith(theirs):
            name = f"{name[: MAX_LENGTH - 9]}_{_digest(own + tool)}"
        used.add(name)
        names[tool] = name
    return names


def stems(workspace: Workspace) -> dict[str, str]:
    """What the names of each enabled server's tools begin with, by the server's name."""
    servers = sorted(workspace.mcp_servers.items())
    return {name: stem(name if one.prefix is None else one.prefix) for name, one in servers if one.enabled}


def may_use(agent: Agent, server: str, own: str) -> bool:
    """Whether an agent names a server, or could be naming a tool that begins with `own`, its stem."""
    return wants(agent, server) or could_match(agent.tools, own)


def could_match(patterns: Iterable[str], own: str) -> bool:
    """Whether any of the globs could match a name that begins with `own`."""
    for pattern in patterns:
        head, *wild = re.split(r"[*?\[]", pattern.lower(), maxsplit=1)
        if head.startswith(own.lower()) or (wild and own.lower().startswith(head)):
            return True
    return False


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
