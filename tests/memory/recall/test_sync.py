import gzip
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.harness import until

LOCAL = {"private_hosts": ["127.0.0.1"]}


def page(title, body=""):
    nav = '<nav><a href="/pricing">Pricing</a></nav>'
    main = f"<main><h1>{title}</h1><p>About {title}.</p>{body}</main>"
    return f"<title>{title}</title><body>{nav}{main}<footer>Legal</footer>"


@pytest.fixture
async def server():
    """Serves `files` by path. A number is a status, and a tuple is a redirect."""

    async def serve(request):
        server.asked.append(request.path)
        server.logins.add(request.headers.get("Authorization"))
        match found := server.files.get(request.path, 404):
            case int():
                return web.Response(status=found, headers={"WWW-Authenticate": "Basic"})
            case (target,):
                raise web.HTTPFound(target)
        etag = f'"{hash(found)}"'
        if request.headers.get("If-None-Match") == etag:
            server.unchanged.append(request.path)
            return web.Response(status=304)
        body = found if isinstance(found, bytes) else found.encode()
        return web.Response(body=body, content_type="text/html", headers={"ETag": etag})

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    async with TestServer(app, host="127.0.0.1") as server:
        server.files, server.asked, server.unchanged, server.logins = {}, [], [], set()
        server.url = f"http://127.0.0.1:{server.port}"
        yield server


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "handbook"
    folder.mkdir()

    def commit(**files):
        for name, text in files.items():
            path = folder / "docs" / f"{name.replace('_', ' ')}.md"
            path.parent.mkdir(exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        for command in (
            "init -q",
            "add -A",
            "-c user.name=a -c user.email=a@example.com commit -qm x",
            "update-server-info",
        ):
            subprocess.run(["git", *command.split()], cwd=folder, check=True)
        return folder

    return commit


async def stored(bot):
    return {row["name"]: row for row in await bot.rows("SELECT * FROM documents")}


async def first_sync(bot, **env):
    await bot.start(**env)
    await until(lambda: bot.rows("SELECT FROM knowledge_syncs"))
    await bot.settled()
    return await stored(bot)


async def sync_again(bot):
    await bot.ask("/ingest sync")
    return await stored(bot)


def told(slack):
    return [message.text for message in slack.replies("D0ALICE", None)]


async def test_git_takes_what_changed_drops_what_went_and_keeps_all_on_failure(bot, slack, repository):
    folder = repository(sick_leave="Call in.", pay="Monthly.", old="Fax it.")
    (folder / "docs/link.md").symlink_to("pay.md")
    (folder / "README.md").write_text("Outside the folder.")
    repository()
    entry = {"git": str(folder), "folder": "docs", "link": "https://wiki.example/${page}"}
    bot.workspace(knowledge={"hr": entry}, admins=["slack:U0ALICE"])
    before = await first_sync(bot)
    assert before.keys() == {"hr/sick leave.md", "hr/pay.md", "hr/old.md"}
    assert before["hr/sick leave.md"]["link"] == "https://wiki.example/sick%20leave"
    assert await sync_again(bot) == before
    repository(pay="Weekly.", old=None)
    after = await sync_again(bot)
    assert after["hr/pay.md"]["text"] == "Weekly." and "hr/old.md" not in after
    assert after["hr/sick leave.md"] == before["hr/sick leave.md"]

    folder.rename(folder.with_name("gone"))
    assert await sync_again(bot) == await sync_again(bot) == after
    [notice] = told(slack)
    assert "could not sync hr" in notice and "last try failed" in bot.texts(await bot.ask("/ingest list"))[0]
    bot.workspace(admins=["slack:U0ALICE"])

    async def is_empty():
        return not await stored(bot)

    await until(is_empty)


@pytest.mark.parametrize("web_keys", [LOCAL, {}])
async def test_git_and_sites_stand_behind_the_address_guard(bot, slack, server, repository, web_keys):
    inner = repository(pay="Monthly.") / ".git"
    server.files = {
        f"/r/{path.relative_to(inner)}": path.read_bytes() for path in inner.rglob("*") if path.is_file()
    }
    server.files["/docs/"] = page("Home")
    sources = {"hr": {"git": f"{server.url}/r"}, "docs": {"site": f"{server.url}/docs/"}}
    bot.workspace(knowledge=sources, web=web_keys, admins=["slack:U0ALICE"])
    await first_sync(bot)
    if web_keys:
        assert (await stored(bot)).keys() == {"hr/docs/pay.md", "docs/index"}
    else:
        assert server.asked == [] and ["private_hosts" in text for text in told(slack)] == [True, True]


async def test_a_site_follows_its_sitemap_and_robots(bot, slack, server):
    def list_pages(*names, dated=""):
        entries = [f"<url><loc>{server.url}/{name}</loc></url>" for name in names]
        entries.append(f"<url><loc>{server.url}/docs/dated</loc><lastmod>{dated}</lastmod></url>")
        xml = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{"".join(entries)}</urlset>'
        server.files["/pages.xml.gz"] = gzip.compress(xml.encode())

    server.files = {f"/docs/{name}": page(name) for name in ("", "old", "dated", "hidden")} | {
        "/docs/vpn": page("VPN", "<h2>Reset</h2><pre>vpn down\nvpn up</pre>"),
        "/robots.txt": f"User-agent: *\nDisallow: /docs/hid*\nSitemap: {server.url}/all.xml",
        "/all.xml": f"<sitemapindex><sitemap><loc>{server.url}/pages.xml.gz</loc></sitemap></sitemapindex>",
    }
    list_pages("docs/vpn", "docs/old", "docs/hidden", "docs-old/x", dated="2026-01-01T10:00Z")
    bot.workspace(knowledge={"docs": {"site": f"{server.url}/docs/"}}, web=LOCAL, admins=["slack:U0ALICE"])
    before = await first_sync(bot)
    assert before.keys() == {"docs/vpn", "docs/old", "docs/dated"} and "/docs/hidden" not in server.asked
    vpn = before["docs/vpn"]
    assert (vpn["title"], vpn["link"]) == ("VPN", f"{server.url}/docs/vpn")
    assert "vpn down\nvpn up" in vpn["text"] and "Pricing" not in vpn["text"] and "Legal" not in vpn["text"]

    list_pages("docs/vpn", dated="2026-01-01T10:00Z")
    server.asked.clear()
    after = await sync_again(bot)
    assert after.keys() == {"docs/vpn", "docs/dated"}
    assert server.unchanged == ["/docs/vpn"] and "/docs/dated" not in server.asked
    for path, fault in (
        ("/docs/vpn", 503),
        ("/pages.xml.gz", 404),
        ("/pages.xml.gz", "<urlset><url>"),
        ("/docs/", ("/login",)),
    ):
        server.files |= {path: fault, "/login": page("Sign in")}
        assert await sync_again(bot) == after
    assert len(told(slack)) == 1


async def test_a_site_without_a_sitemap_is_read_by_its_links(bot, slack, server):
    links = '<a href="a#top">a</a> <a href="/blog">b</a> <a href="moved">m</a> <a href="?page=2">n</a>'
    server.files = {
        "/docs/": page("Home", links),
        "/docs/a": page("A", '<a href="b">b</a>'),
        "/docs/b": page("B"),
    }
    server.files |= {"/blog": page("Blog"), "/docs/moved": ("/blog",)}
    bot.workspace(knowledge={"docs": {"site": f"{server.url}/docs/"}}, web=LOCAL, admins=["slack:U0ALICE"])
    before = await first_sync(bot)
    assert before.keys() == {"docs/index", "docs/a", "docs/b"} and "/blog" not in server.asked
    server.files["/docs/a"] = 500
    assert await sync_again(bot) == before
    server.files["/docs/a"] = 404
    assert (await sync_again(bot)).keys() == {"docs/index"}


PLUGIN = """
from pydantic import BaseModel
from core.plugins import Document, Plugin

plugin = Plugin()

class Space(BaseModel):
    space: str

@plugin.knowledge_source(Space)
def wiki(context, settings):
    return [Document(path="parking", text=f"Park behind {settings.space}.", link="https://wiki.example/1")]
"""


async def test_a_plugin_adds_a_source_whose_text_is_not_trusted(bot, slack, model):
    bot.write("default/plugins/wiki.py", PLUGIN)
    bot.workspace(plugins={"enabled": ["wiki"]}, knowledge={"office": {"wiki": {"space": "the bakery"}}})
    model.script("Behind the bakery [1].")
    await first_sync(bot)
    assert "https://wiki.example/1" in bot.texts(await bot.ask("Where do I park?"))[0]
    assert await bot.rows("SELECT trust FROM sources WHERE strpos(text, 'Park behind') > 0") == [
        {"trust": "recalled"}
    ]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"gti": "https://git.example/a"}, "git"),
        ({"git": "https://git.example/a", "site": "https://a.example"}, "Give one of"),
        ({"git": "https://me:pw@git.example/a"}, "user or password"),
        ({"git": "/a", "link": "https://wiki.example/${file}"}, "${path}"),
        ({"site": "docs.example.com"}, "https://"),
    ],
)
async def test_check_names_a_mistake_in_a_source(bot, entry, said):
    bot.workspace(knowledge={"docs": entry})
    done = await bot.run("check")
    assert done.code == 1 and said in done.out + done.err
