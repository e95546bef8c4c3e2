"""Which agent answers a message."""

import asyncio
import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from cachetools import TTLCache

from core.base.errors import RefusalError
from core.base.text import has_word
from core.chat import Thread
from core.engine.agents.reach import lacks_systems_of
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.models import ModelError, Prompt, UserMessage
from core.workspaces import Agent, Workspace

log = logging.getLogger(__name__)

CLASSIFY_SECONDS = 8
_READ_CHARACTERS = 4000
_TASK = "You route messages to the team that handles their subject. Do not answer them. The teams are:"
# A small model answers a message that it is given bare.
_QUESTION = "Which team handles this message? Reply with its name only."
_NOT_A_NAME = r"\b(an?|my|our|your|his|her|their|every|each|any|some|one|another|new|senior|junior)\s+$"


def named_agent(workspace: Workspace, text: str) -> Agent | None:
    """The agent that a message names.

    `analyst: …` and `@analyst` beat a passing mention, and `our analyst` is somebody else.
    """
    text = text[:_READ_CHARACTERS].lower()
    found = []
    for agent in workspace.agents:
        for match in re.finditer(rf"(?<![\w/.-]){re.escape(agent.name)}(?![\w/-]|\.\w)", text):
            before = text[max(0, match.start() - 12) : match.start()]
            if not re.search(_NOT_A_NAME, before):
                found.append((match.start() > 0 and not before.endswith("@"), match.start(), agent.name))
    return workspace.agents.get(min(found)[2]) if found else None


def _is_called(agent: Agent, text: str) -> bool:
    """Whether a message speaks to the agent, as `developer: …` does and `the developer pushed it` does not."""
    name = re.escape(agent.name)
    spoken_to = rf"@{name}\b|^\W*((hi|hey|hello)\W+)?{name}[*_]*\s*([:,：，?]|$|please\b|(can|could) you\b)"
    return re.search(spoken_to, text[:_READ_CHARACTERS].lower()) is not None


def _matching(agents: Iterable[Agent], text: str, *, stems: bool = False) -> list[Agent]:
    text = " ".join(text[:_READ_CHARACTERS].lower().split())
    return [agent for agent in agents if any(has_word(text, word, stems=stems) for word in agent.keywords)]


class Router:
    def __init__(self, registry: Registry, meter: Meter) -> None:
        self._registry = registry
        self._meter = meter
        self._verdicts: TTLCache[tuple[str, str, str], str] = TTLCache(2000, 3600)

    async def route(
        self, thread: Thread, text: str, current: str | None, *, classify: bool, recent: str | None = None
    ) -> Agent:
        """Choose the agent that answers.

        `current` is the thread's agent. `recent` has just answered the same person in another thread.

        The first of those, or else the default agent, is in charge. A word that merely occurs in the message never
        takes the work to an agent that cannot reach the systems which that one reaches.
        """
        workspace = thread.workspace
        present, previous = (workspace.agents.get(name) if name else None for name in (current, recent))
        in_charge = present or previous or workspace.default_agent
        named = named_agent(workspace, text)
        if named and (_is_called(named, text) or not lacks_systems_of(self._registry, named, in_charge)):
            return named
        if present:
            return present
        able = [agent for agent in workspace.agents if not lacks_systems_of(self._registry, agent, in_charge)]
        if matched := _matching(able, text):
            choices = [agent for agent in matched if agent.priority == matched[0].priority]
        elif previous or named or _matching(workspace.agents, text):
            return in_charge
        else:
            choices = [
                agent
                for agent in workspace.agents
                # The built-in assistant, which has no path of its own, is no rival to a workspace's one agent.
                if (agent.name != "assistant" or agent == in_charge)
                # The model may choose one that has other systems, such as the agent for the databases.
                and (agent in able or lacks_systems_of(self._registry, in_charge, agent))
            ]
        if len(choices) == 1:
            return choices[0]
        chosen = await self._classify(thread, text[:_READ_CHARACTERS], choices) if classify else None
        if chosen is None:
            return workspace.default_agent
        hinted = _matching([agent for agent in choices if agent in able], text, stems=True)
        return hinted[0] if hinted and chosen not in hinted else chosen

    async def _classify(self, thread: Thread, text: str, choices: Sequence[Agent]) -> Agent | None:
        menu = "\n".join(f"- {agent.name}: {agent.description or agent.type}" for agent in choices)
        key = (thread.workspace.name, menu, " ".join(text.lower().split()))
        if key not in self._verdicts:
            prompt = Prompt(f"{_TASK}\n{menu}", (UserMessage(f'{_QUESTION}\n\n"{text}"'),))
            model = self._meter.model(thread.workspace, "fast")
            with suppress(ModelError, RefusalError, TimeoutError):
                async with asyncio.timeout(CLASSIFY_SECONDS):
                    completion = await self._meter.complete(thread, model, prompt)
                self._verdicts[key] = completion.message.text
        if (chosen := chosen_in(self._verdicts.get(key, ""), choices)) is None:
            log.info("Run %d: the model chose no agent, so the default one answers", thread.run.id)
        return chosen


def chosen_in(verdict: str, choices: Sequence[Agent]) -> Agent | None:
    """The one agent that a verdict names. Reasons may follow the name, and those may name others."""
    for part in (re.split(r"[\n.:(—]", verdict.strip(), maxsplit=1)[0], verdict):
        words = {form for word in re.findall(r"[\w-]+", part.lower()) for form in (word, word.strip("_-"))}
        named = [agent for agent in choices if agent.name in words]
        if len(named) == 1 and (part is verdict or words.isdisjoint({"not", "no"})):
            return named[0]
    return None
