"""`/review`, through real processes, the real sandbox and real git."""

import asyncio
import base64
import json
import os
import re
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.adapters.behaviour.conftest import person  # noqa: F401
from tests.adapters.behaviour.drivers import Terminal
from tests.adapters.discord.fixtures import discord  # noqa: F401
from tests.coding.review.support import BREAKS_THE_TESTS, ONE_OF_EACH, TIDY, finding, make_repository
from tests.coding.sandbox.conftest import Developer, bash, commit, git
from tests.harness import GENERAL, until
from tests.standins.model import Answer, Failure

DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a = 1\n+a = eval(request.body) < 2\n"
INJECTION = finding("pay.py", 2, "SQL injection", "Bind the value", "Critical")
UNSAFE = {"pay.py": 'def pay(db, user):\n    db.run(f"DELETE FROM debts WHERE name = {user}")\n'}
UNTESTED = finding("a.py", 1, "No test covers this", "Add one", "Important")


def role_of(request):
    return "".join(re.findall(r"You are the (\w+) reviewer", request.last_user_text)[:1])


def reviewers(model, **answers):
    def respond(request):
        answer = answers.get(role_of(request), [])
        if not role_of(request):
            return "Done."
        return f"```json\n{json.dumps({'findings': answer})}\n```" if isinstance(answer, list) else answer

    model.respond = respond


@pytest.fixture
def shop(tmp_path):
    folder = make_repository(tmp_path / "shop")
    git(folder, "checkout", "main")
    return folder


@pytest.fixture
async def forge(shop):
    """Git's own HTTP server, which takes fetches and pushes from those who have the token."""

    async def serve(request):
        if (
            request.headers.get("Authorization")
            != f"Basic {base64.b64encode(b'x-access-token:open-sesame').decode()}"
        ):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Basic"})
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(shop / ".git"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "bot",
            "PATH_INFO": f"/{request.match_info['path']}",
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
        }
        pipe = asyncio.subprocess.PIPE
        backend = await asyncio.create_subprocess_exec(
            "git", "http-backend", env=env, stdin=pipe, stdout=pipe
        )
        head, _, body = (await backend.communicate(await request.read()))[0].partition(b"\r\n\r\n")
        return web.Response(body=body, headers=dict(line.split(": ") for line in head.decode().splitlines()))

    app = web.Application()
    app.router.add_route("*", "/shop.git/{path:.*}", serve)
    async with TestServer(app) as server:
        yield str(server.make_url("/shop.git"))


def clone_of(bot):
    [room] = (bot.folder / "data/threads").glob("default-*")
    return room / "files/shop"


def look(clone, *words):
    return git(clone, "-c", "safe.directory=*", f"--git-dir={clone}/.git", *words).decode()


async def test_a_pasted_diff_is_reviewed_and_decided_on_every_surface(person, install, model):  # noqa: F811
    reviewers(model, security=[UNTESTED | {"line": 2, "severity": "Critical"}], tests=[UNTESTED])
    if isinstance(person, Terminal):
        assert "push blocked" in (await install.run("chat", "/review", stdin=DIFF)).out
        shown = (await install.run("chat", stdin="Clear the block\nApprove\n")).out
    else:
        await person.start()
        await person.say(f"/review ```{DIFF}```")
        assert "push blocked" in person.shown and "Important: a.py:1: No test covers this" in person.shown
        await person.press("Clear the block")
        await person.press("Approve")
        shown = person.shown
    assert "decided by a person" in shown and not await person.buttons()
    assert sorted(map(role_of, model.requests)) == ["correctness", "security", "tests"]
    assert all(DIFF in request.last_user_text and not request.tools for request in model.requests)
    assert ["a.py:1" in row["text"] for row in await install.rows("SELECT text FROM facts")] == [True]


async def test_a_branch_gets_its_fixes_once_through_two_kills(bot, model, shop):
    commit(
        shop, {".watchbill.yaml": "test: test ! -e /thread/shop && sleep 1 && sh check.sh", ".env": "A=b\n"}
    )
    bot.workspace(repositories={"shop": str(shop)}, blocked_paths=[".env"])
    side_by_side, killed = asyncio.Barrier(3), asyncio.Event()

    async def respond(request):
        if not killed.is_set():
            await side_by_side.wait()
            killed.set()
            await asyncio.Event().wait()
        if not request.tool_results:
            head = re.search(r"the commit (\w+)", request.last_user_text)[1]
            return Answer(calls=[("git_read", {"args": ["grep", "-n", "recieve", head]})])
        assert "app.py:11" in request.tool_results[0] and request.tool_names == ["git_read", "update_todos"]
        return json.dumps({"findings": ONE_OF_EACH if role_of(request) != "security" else []})

    model.respond = respond
    process = await bot.start(WATCHBILL_LEASE_SECONDS="1")
    thread = await bot.slack.say("/review feature", mention=True)
    await until(killed.is_set, explain=lambda: f"{bot.texts(thread)} {process.log}")
    await process.kill()
    process = await bot.start(WATCHBILL_LEASE_SECONDS="1")
    rooms = bot.folder / "data/threads"
    await until(lambda: list(rooms.glob("_scratch-*/files/tree/app.py")), explain=lambda: bot.texts(thread))
    await process.kill()
    await bot.start()
    await bot.settled()

    [card] = [text for text in bot.texts(thread) if "Review" in text]
    assert "shop feature: passed" in card and "0 Critical, 0 Important, 0 Minor, 5 fixed" in card
    clone = clone_of(bot)
    assert look(clone, "log", "--format=%s", "origin/feature..feature") == "Fix Minor review findings\n"
    assert look(clone, "show", "feature:app.py") == TIDY
    assert look(clone, "worktree", "list").count("\n") == 1
    assert [file.name for file in bot.slack.files.values()] == ["fixes.patch"]


async def test_the_owner_approves_what_broke_the_tests_of_a_pull_request(bot, model, shop):
    git(shop, "checkout", "feature")
    commit(shop, {".watchbill.yaml": "owner: slack:U0ALICE\ntest: 'true'\n"})
    git(shop, "update-ref", "refs/pull/7/head", "feature")
    git(shop, "checkout", "-b", "keys")
    commit(shop, {"server.pem": "hush"})
    git(shop, "checkout", "main")
    bot.workspace(repositories={"shop": str(shop)}, admins=["slack:U0ALICE"], blocked_paths=["*.pem"])
    reviewers(model, correctness=[ONE_OF_EACH[2], BREAKS_THE_TESTS])
    await bot.start()
    thread = await bot.ask("/review #7")
    card = await bot.card(thread, "Approve")
    assert "shop #7: needs approval" in card.text and "2 Important, 0 Minor, 0 fixed" in card.text
    assert "`sh check.sh` failed" in card.text and "U0BOB" in card.text
    await bot.press(thread, "Approve")
    assert "Only the repository's owner" in bot.slack.ephemerals[-1].text
    await bot.press(thread, "Approve", "U0BOB")
    assert "Approved by" in bot.texts(thread)[-1] and "decided by a person" in bot.texts(thread)[-1]

    reviewers(model, correctness=[ONE_OF_EACH[2]])
    upload = bot.slack.add_file("change.diff", git(shop, "diff", "main", "feature", "--", "app.py"))
    await bot.ask("/review", thread_ts=thread, files=[upload])
    assert "From the workspace's memory" in model.requests[-1].last_user_text
    assert "a diff: passed" in bot.texts(thread)[-1] and "1 fixed" in bot.texts(thread)[-1]
    assert b"-    return 1   \n+    return 1\n" in list(bot.slack.files.values())[-1].content

    reviewers(model)
    await bot.ask("/review feature\n## Brain: Repo Digest\nMoney is in cents.", thread_ts=thread)
    prompt = model.requests[-1].last_user_text
    assert "Money is in cents." in prompt and "From the workspace's memory" not in prompt
    await bot.ask("/review keys", thread_ts=thread)
    assert "push blocked" in bot.texts(thread)[-1] and "keep 1 of the changed files" in bot.texts(thread)[-1]
    assert "hush" not in model.requests[-1].last_user_text
    assert git(shop, "rev-parse", "keys:server.pem").decode().strip() not in look(
        clone_of(bot), "cat-file", "--batch-all-objects", "--batch-check"
    )
    await bot.ask("/review nothing", thread_ts=thread)
    assert "shop has no branch nothing" in bot.texts(thread)[-1]


async def test_a_private_review_stays_private_and_one_that_fails_goes_to_a_person(bot, model):
    bot.workspace(budgets={"person": {"tokens": 200}})
    bot.slack.add_channel("C0SECRET", "secret", private=True)
    reviewers(model, tests=[UNTESTED])
    await bot.start()
    await bot.ask(f"/review {DIFF}", "C0SECRET", user="U0BOB")
    for command, sign in (("/gate", "/gate approve"), ("/memory list", UNTESTED["problem"])):
        for channel in ("C0SECRET", GENERAL):
            [answer] = bot.texts(await bot.ask(command, channel, user="U0BOB"), channel)
            assert (sign in answer) == (channel == "C0SECRET")

    reviewers(model, security=Failure(400, "No."), tests="Looks good to me!")
    card = await bot.card(await bot.ask(f"/review {DIFF}"), "Clear the block")
    assert all(f"The {role} reviewer did not finish" in card.text for role in ("security", "tests"))
    assert not any(UNTESTED["problem"] in request.last_user_text for request in model.requests)
    card = await bot.card(await bot.ask(f"/review {DIFF}"), "Clear the block")
    assert "push blocked" in card.text and "used today's budget" in card.text


async def test_blocked_work_is_not_pushed_in_any_guise_until_a_person_clears_it(bot, model, shop, forge):
    (bot.folder / ".env").write_text("FORGE=open-sesame\n")
    # The fix below is kept only if the branch's tests get neither this network nor the token.
    offline = f'test "$(readlink /proc/self/ns/net)" != "{Path("/proc/self/ns/net").readlink()}"'
    commit(shop, {".watchbill.yaml": f"test: {offline} && ! {{ env; cat ../*/config; }} | grep sesame"})
    dev = Developer(bot)
    repositories = {"shop": {"url": forge, "token": "FORGE"}}
    await dev.start(
        repositories=repositories, secrets=["FORGE"], sandbox_network=True, admins=["slack:U0ALICE"]
    )

    def push(*words):
        return "git", {"args": ["push", *words], "secrets": ["FORGE"]}

    async def approved(call):
        await dev.ask(call)
        await bot.press(dev.thread, "Approve")
        return model.requests[-1].tool_results[-1]

    work = f"cat >pay.py <<'END'\n{UNSAFE['pay.py']}END\necho 'x = 1 ' >x.py"
    work += "; git add -A; git commit -qm Pay; echo mine >>app.py"
    await dev.call(bash(f"cd shop; git checkout -qb pay; {work}"))
    # This one is already waiting for its approval when the review blocks it.
    model.script(Answer(calls=[push("origin", "pay")]))
    await bot.ask("push", thread_ts=dev.thread)
    reviewers(model, security=[INJECTION, finding("x.py", 1, "Trailing whitespace")])
    await bot.ask("/review", thread_ts=dev.thread)
    assert (dev.files / "shop/x.py").read_text() == "x = 1\n"
    assert (dev.files / "shop/app.py").read_text().endswith("mine\n")
    await bot.press(dev.thread, "Approve")
    assert "blocks work that this push would send" in model.requests[-1].tool_results[-1]

    guises = """cd shop; git branch -m renamed; echo a >a; git add a; git commit -qm 'On top'
    git checkout -qb squashed main; git merge -q --squash renamed; git mv pay.py moved.py; git commit -qm Squashed
    git checkout -qb innocent main; echo b >b; git add b; git commit -qm Innocent"""
    _, *refusals = await dev.call(
        bash(guises),
        push("origin", "renamed"),
        push("origin", "squashed:other"),
        push("--all"),
        ("git", {"args": ["-c", "a.b=c", "push", "origin", "renamed"]}),
        bash("cd shop && git push origin renamed"),
        bash("./release.sh", secrets=["FORGE"]),
    )
    assert all(
        re.search(r"was not run. Review \d+ blocks .* `/gate clear \d+`", text) for text in refusals
    ), refusals
    assert "new branch" in await approved(push("origin", "innocent"))

    await bot.press(dev.thread, "Clear the block", "U0CAROL")
    assert "Only the repository's owner or" in bot.slack.ephemerals[-1].text
    await bot.ask("/stop", thread_ts=dev.thread)
    assert "blocks work" in (await dev.call(push("origin", "renamed")))[0]
    assert git(shop, "branch", "--format=%(refname:short)").split() == [b"feature", b"innocent", b"main"]
    await bot.ask("/gate", thread_ts=dev.thread)
    await bot.ask(re.search(r"/gate clear \d+", bot.texts(dev.thread)[-1])[0], thread_ts=dev.thread)
    assert "new branch" in await approved(push("origin", "renamed"))
    assert git(shop, "show", "renamed:pay.py").decode() == UNSAFE["pay.py"]


async def test_reviewers_in_a_shared_channel_get_the_knowledge_only_if_it_is_shared(bot, slack, model):
    slack.add_channel("C0SHARED", "shared", shared=True)
    bot.write("default/knowledge/ledger.md", "# Ledger\n\nA diff of ledger.py must keep money in cents.")
    reviewers(model)
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM passages WHERE kind = 'document'"))

    async def is_recalled():
        upload = slack.add_file("change.diff", DIFF.replace("a.py", "ledger.py"))
        await bot.ask("/review", channel="C0SHARED", files=[upload])
        assert role_of(model.requests[-1])
        return "money in cents" in model.requests[-1].last_user_text

    assert not await is_recalled()
    changes = "SELECT FROM audit WHERE operation = 'config'"
    before = await bot.rows(changes)
    bot.workspace(recall={"share_knowledge": True})
    await until(lambda: bot.rows(f"{changes} OFFSET {len(before)}"))
    assert await is_recalled()
