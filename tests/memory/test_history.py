import asyncio

from core.engine.registry import History
from core.engine.sources import Source, Sourced
from core.memory.history import due_for_summary
from core.memory.writer import context_tokens
from core.models import ModelOptions, UserMessage
from tests import host
from tests.harness import FORKS, GENERAL, Process, until
from tests.memory.support import chatter, is_summary, shown
from tests.standins.model import Answer, Failure


def summarising(request):
    return "The gist." if is_summary(request) else "Fine."


async def test_a_thread_of_2000_messages_answers_first_and_is_summarised_after(bot, model):
    model.respond = summarising
    await bot.start()
    thread = await bot.ask("the opening alert")
    await chatter(bot, thread, 2000)
    await bot.ask("and now?", thread_ts=thread)
    answer, *summaries = model.requests[1:]
    assert not is_summary(answer) and len(answer.turns) <= 122
    assert "the opening alert" in answer.turns[1].text and "remark 2000" in answer.last_user_text
    assert all(map(is_summary, summaries)) and "The gist." in summaries[-1].last_user_text

    later = await shown(bot, "more", thread_ts=thread)
    assert "The gist." in later and "left out" not in later
    history = "".join(request.last_user_text for request in summaries) + later
    assert all(f"remark {number} " in history for number in range(1, 2001))


async def test_past_60_percent_of_the_context_older_turns_are_summarised(bot, model):
    bot.workspace(models={"agent": {"model": "openai:stand-in", "context_tokens": 2000}}, recall={"top_k": 0})
    model.respond = lambda request: "The gist." if is_summary(request) else "word " * 340
    await bot.start()
    thread = await bot.ask("one")
    await bot.ask("two", thread_ts=thread)
    assert len(model.requests) == 2
    await bot.ask("three", thread_ts=thread)
    assert is_summary(model.requests[3])
    later = await shown(bot, "four", thread_ts=thread)
    assert "The gist." in later and "alice: two" not in later and "alice: three" in later


async def test_a_context_length_error_compacts_and_retries_and_keeps_calls_with_results(bot, model):
    bot.agent("ops", tools=["ops"])
    looks = [("look", {"target": f"host {number}"}) for number in range(6)]
    model.script("Hello.", Answer(calls=looks), "Seen.", Failure(400, "context_length_exceeded"))
    model.respond = summarising
    await bot.start()
    thread = await bot.ask("hello")
    await bot.ask("look around", thread_ts=thread)
    await bot.ask("and?", thread_ts=thread)
    refused, retried, summary = model.requests[3:]
    assert bot.texts(thread)[-1] == "Fine." and refused.tool_results and not retried.tool_results
    assert "look of host 5 done" in summary.last_user_text
    assert "The gist." in await shown(bot, "more", thread_ts=thread)


async def test_a_message_deleted_during_or_after_a_summary_leaves_no_trace_in_it(bot, slack, model):
    resume = asyncio.Event()

    async def respond(request):
        if not is_summary(request):
            return "NOTHING" if "Nobody mentioned you" in request.last_user_text else "Fine."
        await resume.wait()
        return " ".join(word for word in ("gist", "quokka", "numbat") if word in f"gist {request.raw}")

    model.respond = respond
    await bot.start()
    thread = await bot.ask("hello")
    first, second = [await slack.say(word, thread_ts=thread, user="U0BOB") for word in ("quokka", "numbat")]
    await bot.heard(first)
    await bot.heard(second)
    await chatter(bot, thread, 130)
    await slack.say("go on", thread_ts=thread, mention=True)
    await until(lambda: any(map(is_summary, model.requests)))
    await bot.rows("DELETE FROM messages WHERE platform_id = %(id)s", id=first)
    resume.set()
    await bot.settled()
    assert await bot.rows("SELECT text FROM summaries") == [{"text": "gist numbat"}]

    await bot.rows("UPDATE messages SET text = 'wombat' WHERE platform_id = %(id)s", id=second)
    assert "numbat" not in await shown(bot, "more", thread_ts=thread)
    assert await bot.rows("SELECT text FROM summaries") == [{"text": "gist"}]


async def test_a_failing_summary_shows_nothing_and_is_tried_after_the_next_turn(bot, model):
    model.respond = lambda request: Failure(400, "No.") if is_summary(request) else "Fine."
    await bot.start()
    thread = await bot.ask("hello")
    await chatter(bot, thread, 130)
    await bot.ask("one", thread_ts=thread)
    model.respond = summarising
    await bot.ask("two", thread_ts=thread)
    assert bot.texts(thread, GENERAL) == ["Fine."] * 3 and await bot.rows("SELECT FROM summaries")


class Notebook:
    def __init__(self):
        self.turns = []

    async def load_history(self, thread, bookmark=None):
        return History(preface=" / ".join(self.turns), bookmark=len(self.turns))

    async def build_context(self, occasion, history):
        return [Sourced.whole(Source("a notebook", f"{len(self.turns)} entries"))]

    async def persist(self, occasion, shown, turn):
        self.turns += [entry.text.upper() for entry in turn]


def chat_with_notebook(environment, folder):
    host.add_tools = lambda registry: setattr(registry, "memory", Notebook())
    host.run(["chat"], environment, folder, [folder / stream for stream in ("in", "out", "log")])


async def test_a_plugin_replaces_all_that_a_turn_remembers(install, model):
    for stream, text in {"in": "first\nsecond\n", "out": "", "log": ""}.items():
        (install.folder / stream).write_text(text)
    model.script("one", "two")
    forked = FORKS.Process(target=chat_with_notebook, args=(install.environment(), install.folder))
    install.processes.append(process := Process(forked, install.folder / "log"))
    await asyncio.to_thread(forked.start)
    assert await process.wait() == 0
    seen = model.requests[1].last_user_text
    assert "FIRST / ONE" in seen and "<context>\n2 entries\n</context>" in seen and "first" not in seen
    assert not await install.rows("SELECT FROM messages WHERE role = 'assistant'")


def test_a_local_models_history_is_summarised_before_ollama_would_cut_it():
    turn = [UserMessage("word " * 1000)] * 14

    def is_due(**options):
        return bool(due_for_summary(History(), turn, "", context_tokens(ModelOptions(**options)), 50))

    assert is_due(model="local:qwen3")
    assert not is_due(model="local:qwen3", context_tokens=64_000) and not is_due(model="openai:qwen3")
