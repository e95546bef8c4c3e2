import json

from tests.standins.model import Answer


async def test_a_turn_is_given_what_was_said_elsewhere_with_its_source(bot, slack, model, past):
    await past.say(
        "Where do we keep the walrus backups?", "In the Frankfurt bucket.", "Thanks", "Lunch?", who="Dana"
    )
    await past.say("Something else entirely")
    model.script("Frankfurt.", "Paris.")
    await bot.start()
    await bot.ask("where are walrus backups kept?")
    await bot.ask("What is the capital of France?")
    informed, plain = (request.last_user_text for request in model.requests)
    assert "- [2024-03-02] Dana: In the Frankfurt bucket. <https://chat.example/3>" in informed
    assert informed.count("where are walrus") == 1
    assert "entirely" not in informed
    assert "<context>" not in plain


async def test_a_thread_is_not_recalled_to_itself_and_an_answer_links_to_its_question(bot, model):
    model.script("The otter sleeps.", "Yes.", "Still.")
    await bot.start()
    thread = await bot.ask("how is the otter?")
    await bot.ask("really, the otter?", thread_ts=thread)
    assert model.requests[1].raw.count(b"otter sleeps") == 1
    await bot.ask("otter news?")
    [line] = [line for line in model.requests[2].last_user_text.splitlines() if "otter sleeps" in line]
    assert line.endswith(f"/p{thread.replace('.', '')}> [1]")


async def test_what_a_turn_is_given_is_bounded_and_shows_the_match(bot, model, past):
    for number in range(30):
        await past.say(f"{'noise ' * 1000} ERR-4417 on node {number} {'noise ' * 1000}")
    model.script("Noted.")
    await bot.start()
    await bot.ask("seen ERR-4417?")
    assert "ERR-4417 on node 29" in model.requests[0].last_user_text
    assert len(model.requests[0].raw) < 4096


async def test_the_workspace_sets_how_much_and_from_where(bot, slack, model, past):
    bot.workspace(recall={"top_k": 1, "message_range": 1, "scope": "channel"})
    await past.channel("C0GENERAL")
    await past.say("one", "two", "heron", "four", "five", channel="C0GENERAL")
    await past.say("heron heron elsewhere")
    model.script("Noted.")
    await bot.start()
    await bot.ask("heron?")
    lines = model.requests[0].last_user_text.splitlines()
    assert [line.split()[3] for line in lines if line.startswith("- [")] == ["two", "heron", "four"]


async def test_search_memory_digs_by_person_and_time_within_the_audience(bot, model, past):
    bot.agent("digger", tools=["memory"])
    await past.channel("secret", "private")
    await past.say("outage in private", who="Bob", day=1, channel="secret")
    await past.say("outage by Alice", day=1)
    await past.say("outage in time", who="Bob", day=1)
    await past.say("outage too late", who="Bob", day=2)
    searches = [
        {"query": "outage", "person": "bob", "until": "2024-03-02"},
        {"query": "x", "since": "last week"},
    ]
    model.script(Answer(calls=[("search_memory", arguments) for arguments in searches]), "Done.")
    await bot.start()
    await bot.ask("dig")
    found, refused = (turn.text for turn in model.requests[1].turns if turn.role == "tool")
    assert [line.partition(": ")[2].partition(" <")[0] for line in found.splitlines()[1:]] == [
        "outage in time"
    ]
    assert "Write it like 2026-03-01" in refused


async def test_a_request_that_a_hook_blocked_is_never_recalled(bot, model):
    guard = {"hooks": [{"type": "command", "command": "! grep -q hunter2 || exit 2"}]}
    bot.write("default/hooks.json", json.dumps({"UserPromptSubmit": [guard]}))
    model.script("Noted.", "No.")
    await bot.start()
    for text in ("the vault password is hunter2", "the vault is in Oslo", "vault password?"):
        await bot.ask(text)
    assert "Oslo" in model.requests[1].last_user_text
    assert b"hunter2" not in model.requests[1].raw
