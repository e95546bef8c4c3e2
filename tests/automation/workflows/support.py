import re

from core.automation.workflows.start import checked
from core.automation.workflows.typed import assign
from tests.harness import until
from tests.standins.model import Answer


def define(bot, *steps, name="flow", **keys):
    bot.write(f"default/workflows/{name}.yaml", {"name": name, "steps": list(steps), **keys})


def tool(step_id, name, target=None, until=None, **keys):
    arguments = {"target": target or step_id} | ({"until": until} if until else {})
    return {"id": step_id, "tool": name, "arguments": arguments, **keys}


def call(name, /, **arguments):
    return Answer(calls=[(name, arguments)])


def prompt_of(request):
    """Without the line that gives the time."""
    return re.sub(r"\[\w+day [^\]]*\]", "", request.last_user_text).strip()


def asked(model):
    return [prompt_of(request).split()[0] for request in model.requests]


def card(bot, thread):
    return [text for text in bot.texts(thread) if "Workflow " in text][-1]


def states(bot, thread):
    return dict(re.findall(r"(?m)^. ([\w…-]+): (\w+)(?:, \d+[smhd])?$", card(bot, thread)))


async def ended(bot, count=1, timeout=40):
    """The id of the latest, once so many have ended."""

    async def enough():
        rows = await bot.rows(
            "SELECT id FROM runs WHERE kind = 'workflow' AND finished_at IS NOT NULL ORDER BY id"
        )
        return len(rows) >= count and rows[-1]["id"]

    return await until(enough, timeout, lambda: "\n".join(process.log for process in bot.processes))


async def told(bot, line, **fields):
    """The private answer to a slash command."""
    before = len(bot.slack.ephemerals)
    await bot.slack.slash(line, **fields)
    await bot.slack.until(lambda: len(bot.slack.ephemerals) > before)
    return bot.slack.ephemerals[-1].text


async def begin(bot, line):
    """Say it, without waiting for the bot to finish."""
    return await bot.slack.say(line, mention=True)


def read_inputs(workflow, typed):
    """The value of every input in a typed line, and whether `--bg` was given: a command's work, without its form."""
    given, background = assign(workflow, typed)
    return checked(workflow, given), background
