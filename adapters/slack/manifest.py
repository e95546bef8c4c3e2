"""The Slack app's manifest."""

from collections.abc import Iterable
from typing import Any

from adapters import ask_agent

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


def manifest(
    name: str, slash_command: str, commands: Iterable[str], url: str | None, *, plain: bool = False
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
            "slash_commands": [slash | ({"url": events_url} if events_url else {})],
        },
        "oauth_config": {"scopes": {"bot": scopes}},
        "settings": {
            "event_subscriptions": {**to_url, "bot_events": events},
            "interactivity": {"is_enabled": True, **to_url},
            "socket_mode_enabled": not url,
            "token_rotation_enabled": False,
        },
    }
