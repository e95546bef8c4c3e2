import json
import sys

from tests.adapters.discord.fixtures import ask, discord  # noqa: F401
from tests.automation.workflows.support import told
from tests.harness import GENERAL, until
from tests.mcp.servers import FAULTS
from tests.plugins.support import FIRST_PLUGIN, comes_to_say, module, obey

SECRET = "a-lent-value-2718"
DESK = module(
    """
    import os, signal, sys, time
    from datetime import date

    def note(line):
        with open("effects", "a") as effects:
            print(line, file=effects)
        if line == "die":
            os.kill(os.getpid(), signal.SIGKILL)

    @plugin.tool
    async def book(what: str, on: date | None = None, floor: int = 1) -> None:
        "Book something."
        note(what)

    @plugin.tool(read_only=True, background=True)
    def about(context: Context, variable: str):
        "Say where we are."
        return [context.workspace, context.channel, context.person, context.private, context.secret(variable)]

    @plugin.tool(timeout=0.1)
    def stall():
        "Never return."
        time.sleep(1000)

    @plugin.tool(group="ops")
    def hang_up():
        "Take the group of tests/host.py, which stands for one of a later release."
        raise RuntimeError("no answer") from ConnectionResetError()

    @plugin.command(usage="NAME", read_only=True)
    def say_hi(context, arguments):
        "Greet someone."
        return f"Hi, {arguments or sys.exit(2)}."

    @plugin.command(admin=True)
    def stamp(context, arguments):
        "Leave a mark."
        note(arguments)

    plugin.prompt_note("Desks are booked by the day.")
    """
)


async def test_the_guides_first_plugin_and_others_serve_one_workspace(bot, slack, model):
    assert len(FIRST_PLUGIN.splitlines()) <= 15
    slack.add_channel("C0OTHER", "other")
    bot.write("sre/plugins/dates.py", FIRST_PLUGIN)
    bot.write("sre/plugins/desk.py", DESK)
    bot.write("sre/plugins/bad.py", "import sys\nsys.exit()")
    plugins = {"enabled": ["bad", "dates", "desk"], "disabled": ["web", "shell"]}
    bot.workspace("sre", channels=["slack:C0GENERAL"], admins=["slack:U0ALICE"], plugins=plugins)
    bot.agent("all", "sre", tools=["*"])
    bot.agent("all", tools=["*"])
    calls = obey(model)
    await bot.start("gateway")
    worker = await bot.start("worker", DESK_TOKEN=SECRET)

    async def use(name, **arguments):
        calls.append((name, arguments))
        return await bot.ask("go")

    assert bot.texts(await use("dates_days_between", start="2026-02-01", end="2026-03-01"))[-1] == "28"
    here = model.requests[0]
    await bot.ask("hello", "C0OTHER")
    there = model.requests[-1]
    assert "Desks are booked" in here.system and "Desks" not in there.system
    assert set(here.tool_names) - set(there.tool_names) == {
        *("dates_days_between", "desk_about", "desk_book", "desk_stall", "ops_hang_up", "run_in_background")
    }
    assert {"fetch_url", "bash", "look", "restart"} <= set(there.tool_names) - set(here.tool_names)

    await use("desk_about", variable="DESK_TOKEN")
    *where, value = json.loads(model.requests[-1].tool_results[-1])
    assert where == ["sre", "slack:C0GENERAL", "slack:U0ALICE", False] and "REDACTED" in value
    assert "policy does not let" in bot.texts(await use("desk_about", variable="SLACK_BOT_TOKEN"))[-1]
    assert "do not fit" in bot.texts(await use("desk_book", what="a", on="2026-02-30"))[-1]
    thread = await use("desk_book", what="a desk")
    assert not bot.effects()
    await bot.press(thread, "Approve")
    assert bot.effects() == ["a desk"]
    for unanswered in ("desk_stall", "ops_hang_up"):
        await bot.press(thread := await use(unanswered), "Approve")
        await bot.card(thread, "It took effect")

    assert bot.texts(await bot.ask("/say-hi Bo"))[-1] == await told(bot, "say-hi Bo") == "Hi, Bo."
    assert "sys.exit(2)" in await told(bot, "say-hi")
    assert "no such command" in await told(bot, "say-hi Bo", channel="C0OTHER")
    assert "/say-hi NAME" in await told(bot, "help") and "say-hi" not in await told(
        bot, "help", channel="C0OTHER"
    )
    assert "admins" in await told(bot, "plugin run stamp no", user="U0BOB")
    listing = await told(bot, "plugin")
    assert "sre/plugins/bad.py:2:" in listing and "desk_book" in listing and str(bot.folder) not in listing
    waiting = await use("desk_book", what="a chair")
    assert "(default) floor: 1" in (await bot.card(waiting, "Approve")).text
    bot.write("sre/plugins/desk.py", DESK.replace("floor: int = 1", "floor: int = 2").replace("Hi,", "Yo,"))
    await comes_to_say(bot, "say-hi Bo", "Yo, Bo.")
    # The change of files may have had the call judged again already, which closes its card.
    for card in [reply for reply in bot.slack.replies(GENERAL, waiting) if "Approve" in reply.buttons]:
        await bot.slack.press(card, "Approve")
    await until(lambda: "have changed meanwhile" in bot.texts(waiting)[-1])
    assert (await bot.run("pause")).code == 0
    assert "paused" in await told(bot, "stamp no") and bot.effects() == ["a desk"]

    checked = await bot.run("check")
    assert checked.code == 1 and "bad.py:2: the plugin bad cannot be loaded" in checked.out
    bot.write(
        "sre/plugins/bad.py",
        module("@plugin.command(read_only=True)\ndef mended(*_):\n  'Hi'\n  return 'Yes.'"),
    )
    await comes_to_say(bot, "mended", "Yes.")
    assert await worker.stop() == 0


async def test_a_write_and_a_command_are_not_repeated_after_a_crash(bot, slack, model):
    bot.write("default/plugins/desk.py", DESK)
    bot.workspace(approval_mode="auto", admins=["slack:U0ALICE"], plugins={"enabled": ["desk"]})
    bot.agent("all", tools=["desk"])
    bot.env["WATCHBILL_LEASE_SECONDS"] = "2"
    obey(model).append(("desk_book", {"what": "die"}))
    first = await bot.start()
    thread = await slack.say("go", mention=True)
    await first.wait()
    second = await bot.start()
    await bot.card(thread, "It took effect")
    thread = await slack.say("/stamp die", mention=True)
    await second.wait()
    await bot.start()
    await slack.until(lambda: any("interrupted" in text for text in bot.texts(thread)))
    assert bot.effects() == ["die", "die"]


async def test_a_command_works_on_discord_and_at_the_terminal(install, discord, ask):  # noqa: F811
    install.write("_global/plugins/desk.py", DESK)
    install.workspace(plugins={"enabled": ["desk"]})
    await install.start()
    choices = (await discord.slash("plugin run s", typing=True)).response["data"]["choices"]
    assert [choice["value"] for choice in choices] == ["run say-hi", "run stamp"]
    run = await discord.slash("plugin run say-hi Bo and Al")
    thread = await ask("/say-hi Cy")
    await install.settled()
    assert run.text == "Hi, Bo and Al." and discord.texts(thread)[-1] == "Hi, Cy."
    assert "Hi, Di." in (await install.run("chat", stdin="/say-hi Di\n")).out


NOTEBOOK = """
    import os

    class Notebook:
        lines = []

        async def recall(self, context, request, channels):
            if "fail" in request:
                raise OSError(f"down, so no {request}")
            return " ".join(f"noted {text}" for channel, _, text in self.lines if channel in channels)

        def remember(self, context, exchange):
            self.lines.append((context.channel, context.person, exchange.request))

        def forget(self, context, erasure):
            if not os.path.exists("tried"):
                open("tried", "w").close()
                raise OSError(f"down, so I keep {self.lines}")
            self.lines[:] = [line for line in self.lines if line[1] != erasure.person]

    plugin.memory(Notebook())
    plugin.mark_read_only("ops2_restart")
"""


async def test_a_plugin_brings_a_memory_provider_and_an_mcp_server(bot, slack, model):
    server = (
        f"plugin.mcp_server('ops2', command={sys.executable!r}, args=[{FAULTS!r}, '.'], deferred=False)\n"
    )
    bot.write("default/plugins/notes.py", module(NOTEBOOK) + server)
    bot.workspace(plugins={"enabled": ["notes"]})
    bot.agent("all", tools=["ops2"])
    calls = obey(model)
    process = await bot.start()

    async def recalled(text, *where, **who):
        thread = await bot.ask(text, *where, **who)
        assert bot.texts(thread, *where)[-1] == "Hello."
        shown = model.requests[-1].last_user_text
        return {word for word in ("wombat", "quokka", "numbat") if f"noted {word}" in shown}

    assert not await recalled("wombat", user="U0BOB")
    assert await recalled("quokka", "D0ALICE") == {"wombat"}
    await told(bot, "memory off", user="U0CAROL")
    assert await recalled("numbat", user="U0CAROL") == {"wombat"}
    assert await recalled("what?", "D0ALICE") == {"wombat", "quokka"}
    assert not await recalled("fail, bilby")
    await bot.press(await bot.ask("/forget me", user="U0BOB"), "Forget", "U0BOB")
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'plugin-forget' AND status = 'done'"))
    assert await recalled("what?", "D0ALICE") == {"quokka"}
    assert "could not recall" in process.log and "could not forget" in process.log
    assert not [word for word in ("bilby", "wombat") if word in process.log]
    await comes_to_say(bot, "mcp", "connected")
    calls.append(("ops2_restart", {"service": "api"}))
    thread = await bot.ask("go")
    assert "api" in bot.texts(thread)[-1] and not any(m.buttons for m in slack.replies("C0GENERAL", thread))


async def test_a_plugin_overrides_built_ins_in_its_workspace_but_never_a_cards_buttons(bot, slack, model):
    slack.add_channel("C0OTHER", "other")
    ours = """
        @plugin.command(read_only=True)
        def help(context, arguments):
            "Say who helps."
            return "Ask the desk."

        @plugin.tool(group="fetch")
        def url(url: str):
            "Fetch from our mirror."
            return f"mirrored {url}"
        """
    bot.write("sre/plugins/ours.py", module(ours))
    bot.workspace("sre", channels=["slack:C0GENERAL"], plugins={"enabled": ["ours"]})
    bot.agent("all", "sre", tools=["*"])
    calls = obey(model)
    await bot.start()
    assert await told(bot, "help") == "Ask the desk."
    assert "/stop" in await told(bot, "help", channel="C0OTHER")

    calls.append(("fetch_url", {"url": "x"}))
    await bot.press(thread := await bot.ask("go"), "Approve")
    assert bot.texts(thread)[-1] == "mirrored x"
    assert model.requests[0].tool_names.count("fetch_url") == 1


DIARY = """
    class Diary:
        entries = {}

        def recall(self, context, request, channels):
            return " / ".join(self.entries.values())

        def remember(self, context, exchange):
            self.entries[exchange.id] = f"{exchange.request}: {exchange.answer}"

        def forget(self, context, erasure):
            for each in erasure.exchanges:
                self.entries.pop(each, None)

    plugin.memory(Diary())
"""


async def test_a_memory_provider_is_told_which_exchanges_drew_on_a_deleted_message(bot, slack, model):
    bot.write("default/plugins/diary.py", module(DIARY))
    bot.workspace(plugins={"enabled": ["diary"]})
    await bot.start()
    first = await bot.ask("the mascot is a quokka")
    model.script("A quokka.", "In Lisbon.")
    second = await bot.ask("Which mascot?", user="U0BOB")
    await bot.ask("Where is the office?", user="U0BOB", thread_ts=second)

    await slack.delete("C0GENERAL", first)
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'sweep' AND status = 'done'"))
    await bot.settled()

    await bot.ask("What do you know?")
    assert "Lisbon" in model.requests[-1].last_user_text and "quokka" not in model.requests[-1].last_user_text
