"""Core's outputs as Block Kit."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from adapters.markdown import split
from adapters.slack import keys
from adapters.slack.api import Json
from adapters.slack.markdown import escape
from core.base.text import clip
from core.chat import Button, Card, DashboardSection, Field, Form

COMMAND_ACTION = "command"
FORM_ACTION = "form"
# `chat.update` refuses a `text` of more than 4,000 bytes.
_FALLBACK_BYTES = 3900
_PINGED = 100
_VIEW_BLOCKS = 100
_WEB_ADDRESS = re.compile(r"https?://[^\s<>|]{1,1000}", re.IGNORECASE)


def _plain(text: str, limit: int) -> Json:
    return {
        "type": "plain_text",
        "text": clip(text, limit),
        "emoji": False,
    }


def _mrkdwn(text: str) -> Json:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _fallback(text: str, most_bytes: int = _FALLBACK_BYTES) -> str:
    """The `text` of a message, which notifications and screen readers use."""
    fitting = escape(text[:most_bytes]).encode(errors="replace")[:most_bytes].decode(errors="ignore")
    return re.sub(r"&[a-z]{0,3}$", "", fitting)


def footer(text: str, mark: str) -> Json:
    """The block that carries a message's mark. It is blank where the message has its agent's name on top."""
    return {"type": "context", "block_id": mark, "elements": [_plain(text or "\u200b", 200)]}


def reply(text: str, note: str = "", mark: str = "", steps: str = "", *, formatted: bool = True) -> Json:
    """A message of Markdown that is already disarmed. Unless `formatted`, its markup shows as it was typed."""
    blocks: list[Json] = [{"type": "context", "elements": [_plain(steps, 3000)]}] if steps else []
    if not formatted:
        blocks += [{"type": "section", "text": _plain(part, 3000)} for part in split(text, 3000)]
    elif text:
        blocks.append({"type": "markdown", "text": text})
    return {"text": _fallback(text or steps), "blocks": [*blocks, *([footer(note, mark)] if mark else [])]}


def card(content: Card, run_id: int, mark: str = "card") -> Json:
    blocks: list[Json] = [
        {"type": "section", "block_id": mark, "text": _mrkdwn(f"*{escape(content.title[:500])}*")}
    ]
    if content.text:
        blocks.append({"type": "section", "text": _plain(content.text, 3000)})
    if content.verbatim:
        code = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": content.verbatim}]}
        blocks.append({"type": "rich_text", "elements": [code]})
    if links := [fact for fact in content.facts if _WEB_ADDRESS.fullmatch(fact[1])]:
        blocks.append({"type": "rich_text", "elements": [_link(label, url) for label, url in links]})
    if facts := "\n".join(
        f"{label}: {value}" for label, value in content.facts if (label, value) not in links
    ):
        blocks.append({"type": "section", "text": _plain(facts, 3000)})
    pings = " ".join(filter(None, map(_ping, content.notify[:_PINGED])))
    if pings:
        blocks.append({"type": "section", "text": _mrkdwn(pings)})
    if content.buttons:
        elements = [_button(button, index, run_id) for index, button in enumerate(content.buttons)]
        blocks.append({"type": "actions", "elements": elements})
    if content.times:
        times = " · ".join(f"{escape(label)} {_moment(at)}" for label, at in content.times)
        blocks.append({"type": "context", "elements": [_mrkdwn(times)]})
    summary = _fallback(f"{content.title}: {content.text}".strip(": "), _FALLBACK_BYTES - len(pings))
    return {"text": f"{summary} {pings}".strip(), "blocks": blocks}


def home(sections: Sequence[DashboardSection], link_to: Callable[[str], str | None]) -> Json:
    """Draw the Home tab.

    A press on a view comes with no channel, so each row of buttons has its conversation in its id.
    """
    blocks: list[Json] = []
    for section in sections:
        blocks.append({"type": "header", "text": _plain(section.title, 150)})
        for tile in section.tiles:
            shown = card(tile.card, tile.run_id, f"tile-{len(blocks)}")["blocks"]
            if link := tile.conversation and link_to(tile.conversation):
                shown[0]["text"]["text"] += f"  <{link}|Open the thread>"
            for block in shown:
                if block["type"] == "actions":
                    block["block_id"] = f"{len(blocks)} {tile.conversation}"
            blocks += shown
        if section.note:
            blocks.append({"type": "context", "elements": [_plain(section.note, 200)]})
    return {"type": "home", "blocks": blocks[:_VIEW_BLOCKS]}


def _link(label: str, url: str) -> Json:
    """A fact that is a web address, which plain text would not let people open. It shows where it leads."""
    elements = [{"type": "text", "text": f"{label}: "}, {"type": "link", "url": url, "text": url}]
    return {"type": "rich_text_section", "elements": elements}


def _ping(key: str) -> str:
    slack_id = keys.slack_id(key)
    return slack_id and (f"<!subteam^{slack_id}>" if slack_id.startswith("S") else f"<@{slack_id}>")


def _moment(at: datetime) -> str:
    """Write a time in Slack's date syntax. Slack keeps `{ago}` current by itself, but only for the past."""
    shape = "{ago}" if at <= datetime.now(at.tzinfo) else "{date_short_pretty} {time}"
    return f"<!date^{int(at.timestamp())}^{shape}|{at:%Y-%m-%d %H:%M %Z}>"


def _button(button: Button, index: int, run_id: int) -> Json:
    action, value = (
        (FORM_ACTION, f"{run_id} {button.command}") if button.form else (COMMAND_ACTION, button.command)
    )
    element = {
        "type": "button",
        "action_id": f"{action}.{index}",
        "text": _plain(button.label, 75),
        "value": value,
    }
    return element if button.style == "plain" else element | {"style": button.style}


def modal(form: Form, private_metadata: str) -> Json:
    return {
        "type": "modal",
        "callback_id": FORM_ACTION,
        "private_metadata": private_metadata,
        "title": _plain(form.title, 24),
        "submit": _plain("Send", 24),
        "blocks": [_input(field) for field in form.fields],
    }


def _input(field: Field) -> Json:
    element: Json = {"type": "plain_text_input", "multiline": True}
    if field.initial:
        element["initial_value"] = field.initial
    if field.choices:
        options = [{"text": _plain(choice, 75), "value": choice} for choice in field.choices]
        element = {"type": "static_select", "options": options}
    return {
        "type": "input",
        "block_id": field.name,
        "label": _plain(field.label, 2000),
        "optional": not field.required,
        "element": element | {"action_id": "value"},
    }


def form_values(view: Json) -> dict[str, str]:
    values = {}
    for name, block in view["state"]["values"].items():
        for given in block.values():
            if value := given.get("value") or (given.get("selected_option") or {}).get("value"):
                values[name] = value
    return values
