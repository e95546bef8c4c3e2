import html
import re

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from adapters.console.pages import PAGES
from tests.adapters.console.support import chromium
from tests.standins.model import Answer, Failure

MARKUP = (
    "\"'></textarea></title><script>alert(1)</script><img src=//localhost:1/x onerror=alert(2)><b id=planted>"
)
HOSTILE = f"{MARKUP} {{{{ 7*7 }}}} [x](javascript:alert(3)) \u202e{'W' * 200}"
INSPECT = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    all('details').forEach(it => it.open = true);
    return {
        text: document.querySelector('main').innerText,
        links: all('main a[href^="/"]').map(it => it.href),
        faults: [
            document.documentElement.scrollWidth > innerWidth && 'wider than a phone',
            all('script, #planted, [onerror], [style], a[href^=javascript]')[0]?.outerHTML,
            all('h1').length != 1 && 'not one h1',
            all('input:not([type=hidden]), select').find(it => !it.labels.length)?.outerHTML,
        ],
    };
}"""


async def start_with_hostile_text(console, bot, slack, model):
    slack.add_user("U0MALLORY", MARKUP)
    slack.add_channel("C0HOSTILE", MARKUP)
    bot.agent("assistant", tools=["ops"], description=HOSTILE, system_prompt=HOSTILE)
    bot.write("default/knowledge/<b id=planted>.md", f"# {MARKUP}\n\n{HOSTILE}")
    await console.start()
    model.script(HOSTILE, Failure(400, HOSTILE), Answer(HOSTILE, calls=[("restart", {"target": HOSTILE})]))
    for text in (f"/memory add {HOSTILE}", HOSTILE, HOSTILE, HOSTILE):
        await bot.ask(html.escape(text, quote=False), "C0HOSTILE", user="U0MALLORY")
    await bot.ask("/permissions allow edit_file")


async def walk(page, problems):
    """Open each page of the navigation, and each other path that those lead to."""
    links = await page.eval_on_selector_all("header a", "links => links.map(it => it.href)")
    assert len(links) == len(PAGES) + 2
    seen, texts = set(), []
    for link in links:
        if (path := URL(link).path) in seen or re.search("export|csv|json", link):
            continue
        seen.add(path)
        assert (await page.goto(link)).status == 200, link
        found = await page.evaluate(INSPECT)
        problems += [(link, fault) for fault in found["faults"] if fault]
        texts.append(found["text"])
        links += found["links"]
    return "\n".join(texts)


async def tab_to(page, selector):
    for _ in range(100):
        if await page.evaluate("selector => document.activeElement.matches(selector)", selector):
            assert await page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
            return
        await page.keyboard.press("Tab")
    raise AssertionError(f"The keyboard does not reach {selector}.")


async def enter(page):
    async with page.expect_navigation():
        await page.keyboard.press("Enter")


@pytest.mark.timeout(400)
async def test_an_admin_signs_in_reads_hostile_text_and_acts_by_keyboard_on_a_phone(
    console, bot, slack, model
):
    async with chromium() as browser:
        await start_with_hostile_text(console, bot, slack, model)
        link, problems = URL(await console.link()), []
        page = await browser.new_page(viewport={"width": 360, "height": 740}, color_scheme="dark")
        page.on("console", lambda message: problems.append((page.url, message.text)))
        page.on("request", lambda it: URL(it.url).origin() == link.origin() or problems.append(it.url))
        page.on("request", lambda it: link.name in it.headers.get("referer", "") and problems.append(it.url))

        await page.goto(str(link))
        await tab_to(page, "main button")
        await enter(page)
        assert await page.evaluate("document.cookie") == ""
        assert await page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 27)"
        await tab_to(page, ".skip")
        await page.keyboard.press("Enter")
        assert await page.evaluate("document.activeElement.id") == "content"

        assert MARKUP in await walk(page, problems)
        assert problems == []

        [waiting] = await bot.rows("SELECT max(id) AS id FROM runs WHERE kind = 'turn'")
        await page.goto(str(link.with_path(f"/console/runs/{waiting['id']}")))
        stop = "details:has([value=stop])"
        form = await page.inner_html(f"{stop} form")

        # Another port of this machine is the same site, so the cookie is sent. This one even knows the token.
        async def forged(_):
            body = f'<form method="post" action="{link.with_path("/console/actions")}">{form}</form>'
            return web.Response(text=body, content_type="text/html")

        elsewhere = web.Application()
        elsewhere.router.add_get("/", forged)
        async with TestServer(elsewhere) as server:
            await page.goto(f"http://localhost:{server.port}/")
            await page.click("button")
            await page.get_by_text("did not come from this console").wait_for()
        assert not await bot.rows("SELECT FROM runs WHERE starts_with(key, 'console:')")

        await page.goto(str(link.with_path(f"/console/runs/{waiting['id']}")))
        await tab_to(page, f"{stop} summary")
        await page.keyboard.press("Enter")
        await tab_to(page, f"{stop} button")
        await enter(page)
        await page.get_by_text("The run was told to stop").wait_for()
        await page.reload()
        await bot.settled()
        assert len(await bot.rows("SELECT FROM runs WHERE starts_with(key, 'console:')")) == 1
        assert await bot.rows("SELECT FROM runs WHERE id = %(id)s AND status = 'stopped'", **waiting)

        await page.click("text=Sign out")
        await page.get_by_text("You are signed out").wait_for()
