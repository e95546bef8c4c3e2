"""Someone who uses the console, over plain HTTP or in Chromium."""

import os
import re
import shutil
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property

import aiohttp
import pytest
from bs4 import BeautifulSoup
from yarl import URL

from tests.harness import GENERAL

LINK = re.compile(r"https?://[^\s()]+/console/sign-in/\w+")
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@dataclass
class Shown:
    status: int
    url: URL
    headers: dict
    body: str

    @cached_property
    def html(self):
        return BeautifulSoup(self.body, "lxml")

    @property
    def text(self):
        """What the page says below its navigation, on one line."""
        return " ".join(self.html.main.get_text(" ").split())

    def rows(self, table):
        """The texts of the cells of the table with this label."""
        rows = self.html.find("div", {"aria-label": table}).select("tbody tr")
        return [[" ".join(cell.get_text(" ").split()) for cell in row.select("td, th")] for row in rows]

    def forms(self, action):
        """The fields of each form for an action, such as `stop`."""
        marks = self.html.select(f"form input[name=action][value={action}]")
        return [
            {field["name"]: field.get("value", "") for field in mark.parent.select("input")} for mark in marks
        ]


class Visitor:
    """One browser's cookies, without the browser."""

    def __init__(self, http, port):
        self.http, self.port = http, port

    async def request(self, method, path, **options):
        """`path` is below /console/, or one that a page gave."""
        path = path if path.startswith("/") else f"/console/{path}"
        async with self.http.request(method, f"http://localhost:{self.port}{path}", **options) as response:
            return Shown(response.status, response.url, response.headers, await response.text())

    async def get(self, path="", status=200, **query):
        shown = await self.request("GET", path, params=query)
        assert shown.status == status, shown.body
        return shown

    async def submit(self, form, /, **changes):
        """Send one of `Shown.forms`, and return the page with the command's answer."""
        shown = await self.request("POST", "actions", data=form | changes)
        while "Refresh" in shown.headers:
            shown = await self.get(shown.url.path_qs)
        return shown


class Console:
    """Signs people in to the gateway of an installation that is set up for Slack."""

    def __init__(self, bot, stack):
        self.bot, self.process, self._stack = bot, None, stack

    async def start(self, role="up", **env):
        self.process = await self.bot.start(role, **env)
        return self.process

    async def link(self, user="U0ALICE", channel=GENERAL):
        """What `/console` gives a Slack user or, for None, what `watchbill console` prints."""
        if user is None:
            done = await self.bot.run("console")
            assert done.code == 0, done.err
            return done.out.strip()
        slack, before = self.bot.slack, len(self.bot.slack.ephemerals)
        await slack.slash("console", user, channel)
        told = (await slack.until(lambda: slack.ephemerals[before:]))[0].text
        assert LINK.search(told), told
        return LINK.search(told)[0]

    async def stranger(self):
        http = await self._stack.enter_async_context(aiohttp.ClientSession())
        return Visitor(http, self.process.port)

    async def sign_in(self, user="U0ALICE", channel=GENERAL):
        """Sign in as a Slack user or, for None, as the operator. It starts the bot if `start` has not."""
        if self.process is None:
            await self.start()
        visitor = await self.stranger()
        shown = await visitor.request("POST", URL(await self.link(user, channel)).path, allow_redirects=False)
        assert shown.status == 303, shown.body
        return visitor


@pytest.fixture
async def console(bot):
    """Import it into a conftest.py to use it elsewhere."""
    async with AsyncExitStack() as stack:
        yield Console(bot, stack)


@asynccontextmanager
async def chromium():
    """Yield Playwright's browser. CI must have one."""
    if not (program := shutil.which("chromium")):
        assert not os.environ.get("REQUIRE_CHROMIUM"), "chromium is not on PATH"
        pytest.skip("needs chromium on PATH")
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        try:
            yield browser
        finally:
            await browser.close()
