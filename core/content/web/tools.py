"""The tools of the group `web`.

A URL that a model composed can carry what the model has read to a stranger, so fetching one asks first.
"""

import re
from dataclasses import dataclass
from functools import partial

from yarl import URL

from core.base.errors import WatchbillError
from core.chat import Thread
from core.chat import store as chat_store
from core.content.artifacts import FileIntake, store
from core.content.artifacts.intake import IncomingFile
from core.content.artifacts.previews import can_read, heading, preview
from core.content.artifacts.store import Artifact
from core.content.web.fetch import fetch
from core.content.web.guard import Guard, host_of, is_listed, parse
from core.content.web.search import Provider, plain
from core.engine import source_store
from core.engine.sources import Citable
from core.engine.tools import Call, Inspection, Outcome, Tool, ToolError
from core.models import Image

GROUP = "web"
_HITS = 8


@dataclass(frozen=True)
class WebTools:
    intake: FileIntake
    provider: Provider | None

    def all(self) -> list[Tool]:
        tools = [
            Tool(
                "fetch_url",
                "Read a web page, document or picture. Give a URL exactly as a person or a search gave it.",
                {"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]},
                self._fetch,
                "read",
                group=GROUP,
                inspect=_inspect,
            )
        ]
        if self.provider:
            query = {"type": "string", "pattern": r"\S", "maxLength": 400}
            schema = {"type": "object", "properties": {"query": query}, "required": ["query"]}
            search = partial(self._search, self.provider)
            tools.append(Tool("web_search", "Search the web.", schema, search, "read", group=GROUP))
        return tools

    async def _fetch(self, call: Call) -> Outcome | str:
        taken = await self.intake.take_in(call.thread, call.step, store.PAGE, partial(_download, call))
        if isinstance(taken, Image):
            return Outcome("It is a picture.", images=(taken,))
        text = preview(taken) if can_read(call.agent) else f"{heading(taken)}\n{taken.text}"
        page = Citable(f"page {taken.source}", taken.source.partition("://")[2], taken.source)
        (number,) = await source_store.number(call.thread.run, [page])
        return text.replace("\n", f" Cite it as [{number}].\n", 1)

    async def _search(self, provider: Provider, call: Call) -> str:
        run, redact = call.thread.run, self.intake.parser.redactor.redact
        query = redact(call.arguments["query"])
        hits = [
            hit for hit in await provider.search(query) if re.fullmatch(r"https?://\S{1,600}", hit.url or "")
        ]
        if not hits:
            return "Nothing was found. Try other words."
        text = redact(
            "\n".join(
                f"{number}. {plain(hit.title, 150)}\n{hit.url}\n> {plain(hit.snippet, 300)}"
                for number, hit in enumerate(hits[:_HITS], 1)
            )
        )
        # Also the record of which URLs a search returned.
        found = Artifact(store.id_for(run, call.step), store.SEARCH, "results", f"a search for {query}", text)
        run.stage(store.add(run.origin, found))
        return text


async def _inspect(call: Call) -> Inspection:
    web, text = call.thread.workspace.config.web, call.arguments["url"]
    try:
        Guard(web.private_hosts).screen(url := parse(text))
    except WatchbillError as error:
        raise ToolError(str(error)) from None
    if is_listed(url, web.allowed_hosts) or await _was_given(call.thread, text):
        return Inspection()
    return Inspection(
        (
            f"No person or search gave this URL, so it could carry what I have read to {host_of(url)}. "
            "Hosts in `web.allowed_hosts` are fetched without asking.",
        )
    )


async def _download(call: Call) -> IncomingFile:
    workspace, text = call.thread.workspace, call.arguments["url"]
    allowed = workspace.config.web.allowed_hosts
    # An open redirect at an allowed host would take a composed URL anywhere, with nobody having seen it.
    unseen = is_listed(parse(text), allowed) and not await _was_given(call.thread, text)

    def stay(target: URL) -> None:
        if not is_listed(target, allowed):
            raise ToolError(
                f"It redirects to a host that is not allowed. To ask for it, fetch this URL: {target}"
            )

    page = await fetch(text, workspace, before_redirect=stay if unseen else None)
    url = URL(page.url)
    return IncomingFile(url.name or host_of(url), page.content_type, page.content, page.url)


async def _was_given(thread: Thread, url: str) -> bool:
    """Whether a search in this thread returned exactly this URL, or a person there wrote it."""
    origin = thread.run.origin
    searched, messages = await thread.run.db.batch(
        store.has_line(origin, store.SEARCH, url), chat_store.messages_holding(origin, url)
    )
    if searched:
        return True
    whole = re.compile(rf"(?<![\w/=%]){re.escape(url)}(?:\]\(|[.,;:!?)\]>*_~`'\"]*(?:[\s|。，）]|$))")
    for speaker in {message["speaker"] for message in messages if whole.search(message["text"])}:
        if (await thread.surface.person(speaker, origin)).standing not in ("bot", "unknown"):
            return True
    return False
