from tests.automation.workflows.support import begin, card, define, ended, told, tool
from tests.harness import until

PRIVATE = "D0ALICE"


def deploy(bot, step, **keys):
    inputs = {"env": {"choices": ["staging", "prod"]}, "tag": {}}
    define(bot, step, name="deploy", command="deploy", lock="Deploy-${env}", inputs=inputs, **keys)


async def waiting(bot, line):
    thread = await begin(bot, line)
    await until(lambda: "Waiting:" in "".join(bot.texts(thread)))
    return thread


async def test_runs_take_a_lock_in_order_across_a_killed_worker(bot, slack):
    deploy(bot, tool("go", "look", "${tag}", until="${tag}"))
    await bot.start("gateway")
    worker = await bot.start("worker", WATCHBILL_LEASE_SECONDS="1.5")
    first = await begin(bot, "/deploy prod a")
    await until(bot.effects)
    second, third, fourth = [await waiting(bot, f"/deploy prod {tag}") for tag in "bcd"]
    assert "of deploy, started by alice" in card(bot, second) and "Also ahead: 2 runs" in card(bot, fourth)
    assert "`deploy-prod`: held by run" in await told(bot, "locks")

    await worker.kill()
    for _ in range(2):
        await bot.start("worker")
    await until(lambda: bot.effects() == ["look a"] * 2)
    for tag in "de":
        (bot.folder / tag).touch()
    await begin(bot, "/deploy staging e")
    await ended(bot)
    await slack.press(await bot.card(third, "Stop"), "Stop")
    await ended(bot, 2)
    assert bot.effects()[2:] == ["look e"]

    await slack.press(await bot.card(first, "Stop"), "Stop")
    await until(lambda: "look b" in bot.effects())
    assert "admins" in await told(bot, "unlock deploy-prod force", user="U0BOB")
    assert "Stopped run" in await told(bot, "unlock deploy-prod force")
    await ended(bot, 5)
    assert bot.effects()[3:] == ["look b", "look d"]
    assert await told(bot, "locks") == "No lock is held or frozen."


async def test_a_freeze_holds_back_what_is_approved_or_queued_and_refuses_the_rest(bot, slack):
    bot.workspace(rules=[{"tool": "workflow:deploy", "requesters": ["slack:U0ALICE"], "action": "allow"}])
    bot.workspace("other", channels=["slack:D0ALICE"])
    deploy(bot, tool("go", "restart", "${tag}"))
    await bot.start()
    holder, queued = await bot.ask("/deploy prod a"), await bot.ask("/deploy prod b")
    assert "Only admins" in await told(bot, "lock deploy-prod mine", user="U0BOB")
    assert "stops nothing.** Did you mean `deploy-prod`?" in await told(
        bot, "lock deploy-prdo x", user="U0BOB"
    )
    assert "`deploy-prdo` is unlocked" in await told(bot, "unlock", user="U0BOB")
    assert "begins no change" in await told(bot, "lock DEPLOY-prod: the *sale* is on")
    assert "Edit" not in (await bot.card(holder, "Approve")).buttons
    [approval] = await bot.rows("SELECT id FROM runs WHERE kind = 'approval'")
    await bot.ask(f"/decide {approval['id']} edit", thread_ts=holder)
    assert "That cannot be edited" in slack.ephemerals[-1].text
    await bot.press(holder, "Approve")
    assert not bot.effects()
    assert all("frozen by alice" in card(bot, thread) for thread in (holder, queued))
    assert "`the *sale* is on`. Ask again" in await told(bot, "deploy prod c")
    assert "Only the person who froze it" in await told(bot, "unlock deploy-prod", user="U0BOB")
    assert await told(bot, "locks", channel=PRIVATE) == "No lock is held or frozen."
    assert "2 runs can now go on" in await told(bot, "unlock deploy-prod")
    await bot.press(queued, "Approve")
    assert bot.effects() == ["restart a", "restart b"]
    entries = await bot.rows(
        "SELECT operation FROM audit WHERE operation LIKE 'lock.%%' AND success ORDER BY id"
    )
    assert [row["operation"] for row in entries] == ["lock.freeze", "lock.unfreeze"] * 2


async def test_a_private_holder_and_a_private_reason_stay_private(bot, slack):
    deploy(bot, tool("go", "restart", "${tag}"))
    await bot.start()
    await bot.ask("/deploy prod merger", channel=PRIVATE)
    queued = await bot.ask("/deploy prod b", user="U0BOB")
    assert "held by a run in another channel" in card(bot, queued)
    for line in ("deploy-prod the merger", "merger-db soon"):
        thread = await bot.ask(f"/lock {line}", channel=PRIVATE)
    public = [card(bot, queued), *[await told(bot, line) for line in ("locks", "deploy prod c", "audit")]]
    assert all("frozen since" in text for text in public[:3]) and "1 lock that only other" in public[1]
    assert "merger" not in str(public) and "alice" not in str(public[:3])
    assert "soon" in await told(bot, "locks", channel=PRIVATE)
    await bot.ask("/forget", thread_ts=thread, channel=PRIVATE)
    await bot.press(thread, "Forget", channel=PRIVATE)
    assert await bot.rows("SELECT reason FROM lock_freezes WHERE name = 'merger-db'") == [{"reason": ""}]


async def test_a_freeze_keeps_the_step_after_an_approval_from_beginning(bot):
    define(bot, {"id": "ok", "approval": "Go?"}, tool("see", "look", dependsOn="ok"), lock="shop")
    await bot.start()
    thread = await bot.ask("/workflow run flow")
    await told(bot, "lock shop", user="U0BOB")
    await bot.press(thread, "Approve")
    assert not bot.effects() and "frozen by bob" in card(bot, thread)
    await told(bot, "unlock shop")
    await ended(bot)
    assert bot.effects() == ["look see"]
