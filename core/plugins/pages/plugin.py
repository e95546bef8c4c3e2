"""The plugin's tool and command."""

import asyncio
import re
import secrets
from datetime import UTC, timedelta
from typing import Annotated

from pydantic import Field

from core.base.text import inline_code
from core.plugins import Plugin, PluginError
from core.plugins.contexts import InsideContext
from core.plugins.pages import store
from core.plugins.pages.render import render
from core.safety.audit import Audit

NAME = "pages"
MAX_CHARACTERS = 100_000
MAX_HOURS = 90 * 24
TOKEN = "[0-9a-f]{32}"
WHEN = "%Y-%m-%d %H:%M UTC"

_USAGE = "[revoke NUMBER]"


def make_plugin(base_url: str, *, is_public: bool) -> Plugin:
    plugin = Plugin("Publishes a report as a web page, under a link that expires")

    @plugin.tool(publishes=True, idempotent=True)
    async def publish(
        context: InsideContext,
        title: Annotated[str, Field(pattern=r"\S", max_length=200)],
        markdown: Annotated[str, Field(min_length=1, max_length=MAX_CHARACTERS)],
        hours: Annotated[int, Field(ge=1, le=MAX_HOURS, description="How long the link works.")] = 7 * 24,
    ) -> str:
        """Publish a report as a web page that anyone with the link can read.

        Write links as [text](url). HTML, images and footnotes are not drawn.
        """
        run, redact = context.thread.run, context.thread.redactor.redact
        title, markdown = redact(" ".join(title.split())), await asyncio.to_thread(redact, markdown)
        await asyncio.to_thread(render, title, markdown, "")
        token, expires_at = secrets.token_hex(16), run.now() + timedelta(hours=hours)
        page = store.publish(run.origin, f"{run.key}/{context.step}", token, title, markdown, expires_at)
        run.stage(store.drop_expired(), page)
        told = f"Published at {base_url}/pages/{token} until {expires_at.astimezone(UTC):{WHEN}}."
        local = " WATCHBILL_PUBLIC_URL is not set, so the link works only on the bot's own machine."
        return told if is_public else told + local

    # It only stages, so it acts once. And a link must be revocable while writes are paused.
    @plugin.command(usage=_USAGE, read_only=True)
    async def pages(context: InsideContext, arguments: str) -> str:
        """List the published pages, or revoke one."""
        run = context.thread.run
        verb, _, target = arguments.strip().partition(" ")
        if verb.lower() == "revoke":
            return await _revoke(context, target.strip())
        if verb.lower() not in ("", "list"):
            raise PluginError(f"Write `/pages {_USAGE}`.")
        lines = [
            f"- {row['id']}: {inline_code(row['title'])}, [open]({base_url}/pages/{row['token']}) "
            f"until {row['expires_at'].astimezone(UTC):{WHEN}}"
            for row in await run.db.rows(store.visible(run.origin))
        ]
        more = ["", "Older ones can be revoked by their link."] * (len(lines) == store.LISTED)
        return "\n".join([*lines, *more]) or "No page is published from here."

    return plugin


async def _revoke(context: InsideContext, target: str) -> str:
    thread, run = context.thread, context.thread.run
    number, token = re.fullmatch(r"#?([0-9]{1,18})", target), re.search(f"/pages/({TOKEN})", target)
    row = await run.db.row(
        store.named(run.origin, int(number[1]) if number else None, token[1] if token else "")
    )
    if row is None:
        raise PluginError("There is no such page here. Give its number from `/pages`, or its link.")
    if row["requester"] != context.person and not await thread.is_admin(context.requester):
        raise PluginError("Only whoever asked for a page, or an admin, can revoke it.")
    run.stage(store.revoke(row["id"]))
    Audit(thread.redactor).note(run, "page.revoke", str(row["id"]))
    return f"Page {row['id']} is deleted, and its link no longer works."
