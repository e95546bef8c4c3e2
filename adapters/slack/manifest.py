"""The Slack app's manifest."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from adapters import ask_agent
from core.base.text import clip

if TYPE_CHECKING:
    from core.chat.commands import Command

SCOPES = {
    "app_mentions:read": "Hear a mention, also the one that invites the bot",
    "assistant:write": "Appear in the agent view, with a status, a Stop button and suggested prompts",
    "channels:history": "Hear and read threads in public channels",
    "channels:read": "Know a public channel's name, and whether it is shared",
    "chat:write": "Answer",
    "chat:write.customize": "Answer under each agent's own name",
    "commands": "The slash command",
    "files:read": "Read uploads",
    "files:write": "Send files, and a tool call's arguments when they are too long for a card",
    "groups:history": "Hear and read threads in private channels",
    "groups:read": "Know a private channel's name, and whether it is shared",
    "im:history": "Hear and read direct messages",
    "im:read": "List direct messages for a catch-up",
    "im:write": "Tell a trigger's owner that it has been paused",
    "mpim:history": "Hear and read group messages",
    "mpim:read": "List group messages for a catch-up",
    "reactions:read": "Record thumbs up and down",
    "usergroups:read": "Let user groups be members, admins and approvers",
    "users:read": "Know names and time zones, and who is an admin, a guest or an outsider",
}
EVENTS = (
    "agent_session_stopped",
    "app_home_opened",
    "app_mention",
    "channel_id_changed",
    "channel_shared",
    "channel_unshared",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "reaction_added",
    "reaction_removed",
    "subteam_members_changed",
    "subteam_updated",
)
AGENT_ONLY = ("assistant:write", "agent_session_stopped")
"""The scope and the event that a plain app cannot have."""
SHORTCUT = "ask_about_message"
MAIN_COMMAND = "watchbill"
MAX_SLASH_COMMANDS = 50
_SLACKS_OWN = (
    "active", "apps", "archive", "away", "call", "collapse", "dm", "dnd", "expand", "feed", "feedback", "huddle",
    "invite", "join", "kick", "leave", "me", "msg", "mute", "open", "people", "prefs", "remind", "remove",
    "rename", "search", "shortcuts", "shrug", "status", "topic", "who",
)  # fmt: skip
"""An app cannot have a command of these names."""


def manifest(
    name: str,
    slash_command: str,
    commands: Iterable[str],
    url: str | None,
    *,
    plain: bool = False,
    of_workflows: Mapping[str, Sequence["Command"]] | None = None,
) -> dict[str, Any]:
    """Build it for Socket Mode, unless Watchbill's public `url` is given. A `plain` app has no agent view."""
    scopes = [scope for scope in SCOPES if not (plain and scope in AGENT_ONLY)]
    events = [event for event in EVENTS if not (plain and event in AGENT_ONLY)]
    agent_view = {} if plain else {"agent_view": {"agent_description": "Ask your team's agents."}}
    events_url = url and f"{url.rstrip('/').removesuffix('/slack/events')}/slack/events"
    to_url = {"request_url": events_url} if events_url else {}
    slash = {
        "command": "/" + slash_command.removeprefix("/"),
        "description": f"Run a {name} command",
        "usage_hint": " | ".join(commands),
        "should_escape": False,
    }
    slashes = [slash] + [
        _workflow_command(definitions)
        for word, definitions in (of_workflows or {}).items()
        if word not in (*_SLACKS_OWN, MAIN_COMMAND, slash_command.removeprefix("/"))
    ]
    return {
        "display_information": {"name": name, "description": "AI agents for the whole team"},
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            **agent_view,
            "bot_user": {"display_name": name, "always_online": True},
            "shortcuts": [
                {
                    "name": ask_agent.TITLE,
                    "type": "message",
                    "callback_id": SHORTCUT,
                    "description": "Ask about this message",
                }
            ],
            "slash_commands": [
                each | ({"url": events_url} if events_url else {}) for each in slashes[:MAX_SLASH_COMMANDS]
            ],
        },
        "oauth_config": {"scopes": {"bot": scopes}},
        "settings": {
            "event_subscriptions": {**to_url, "bot_events": events},
            "interactivity": {"is_enabled": True, **to_url},
            "socket_mode_enabled": not url,
            "token_rotation_enabled": False,
        },
    }


def _workflow_command(definitions: Sequence["Command"]) -> dict[str, Any]:
    """Slack has one list for all channels, so it shows only what every workspace's definition says."""
    first = definitions[0]
    summary = (
        first.summary if all(each.summary == first.summary for each in definitions) else "Run a workflow"
    )
    has_hint = first.usage and all(each.usage == first.usage for each in definitions)
    hint = {"usage_hint": clip(first.usage, 1000)} if has_hint else {}
    return {"command": f"/{first.name}", "description": clip(summary, 100), **hint, "should_escape": False}
