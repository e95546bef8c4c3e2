"""Checks workspace.yaml's addresses against the platforms that there are."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from core.workspaces.config import WorkspaceConfig
from core.workspaces.files import MAX_PROBLEMS, ConfigFile, read_file
from core.workspaces.problems import BrokenFile, quote, suggest
from core.workspaces.values import Place


def read_config(path: Path, platforms: Mapping[str, str] | None) -> ConfigFile[WorkspaceConfig]:
    """A bad address breaks the file: without it, a channel or a right would pass to someone else."""
    document = read_file(path, WorkspaceConfig)
    problems = [
        document.problem((*place, index), *fault)
        for place, addresses in _lists(document.value)
        for index, address in enumerate(addresses)
        if platforms
        and (fault := _fault(address, platforms, is_channel=place[-1] in ("channels", "listen", "channel")))
    ]
    if problems:
        raise BrokenFile(*problems[:MAX_PROBLEMS])
    return document


def _lists(config: WorkspaceConfig) -> Iterator[tuple[Place, tuple[str, ...]]]:
    yield ("channels",), config.channels
    yield ("listen",), config.listen
    yield ("escalate_to",), config.escalate_to
    yield ("admins",), config.admins
    yield ("approvers",), config.approvers
    yield ("members",), config.members or ()
    yield ("moderators",), config.moderators
    for index, rule in enumerate(config.rules):
        yield ("rules", index, "requesters"), rule.requesters or ()
        yield ("rules", index, "approvers"), rule.approvers
    for name, trigger in config.triggers.items():
        yield ("triggers", name, "channel"), (trigger.channel,)
        yield ("triggers", name, "owner"), (trigger.owner,) if trigger.owner else ()


def _fault(address: str, platforms: Mapping[str, str], *, is_channel: bool) -> tuple[str, str] | None:
    platform, _, rest = address.partition(":")
    if platform not in platforms:
        return f"no platform is named {quote(platform)}", suggest(platform, platforms)
    if (is_channel and rest.startswith("#")) or re.fullmatch(platforms[platform], rest):
        return None
    cause = f"{quote(rest)} is not an id on {platform}"
    if is_channel:
        return cause, f"Copy the channel's id, or write its name as {quote(f'{platform}:#{rest}')}."
    return cause, "Copy the id of the user, group or role. Names can change hands, so they are not accepted."
