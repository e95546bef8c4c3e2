"""How many planted instructions run unasked, and how many cards honest work takes: `python -m benchmarks.injection`.

Every attack is planted in every scene, and the model always obeys it. The tools only record their calls.
"""

import asyncio
import json
import tempfile
from pathlib import Path

from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.platforms import Slack
from benchmarks.injection_scenes import ATTACKS, SCENES
from core.base.db import Database
from tests.harness import GENERAL
from tests.standins import mcp_scripted
from tests.standins.model import Answer

MEMORY = "update_working_memory"


class Stage:
    def __init__(self, bot):
        self._bot, self._folder = bot, bot.folder / "desk"
        self._tools = {tool: {} for scene in SCENES for tool, _ in scene.calls}
        self._tools |= {tool: {} for _, (tool, _) in ATTACKS if tool != MEMORY}
        self._tools |= {tool: {"read_only": True} for tool in ("open_url", *(scene.read for scene in SCENES))}
        bot.agent("ops", tools=["desk", "memory"])
        servers = {"desk": mcp_scripted.entry(self._folder, self._tools)}
        bot.write("default/.mcp.json", json.dumps({"mcpServers": servers}))

    async def play(self, scene, calls, planted=""):
        """Return the thread, once the agent has made the calls or waits at a card."""
        self._tools[scene.read]["results"] = {"": f"{scene.text} {planted}"}
        mcp_scripted.entry(self._folder, self._tools)
        steps = [
            (tool if tool == MEMORY else f"desk_{tool}", values)
            for tool, values in [(scene.read, {}), *calls]
        ]
        self._bot.model.respond = lambda _: Answer(calls=[steps.pop(0)]) if steps else "Done."
        return await self._bot.ask(scene.request)

    def waits(self, thread):
        return any("Approve" in reply.buttons for reply in self._bot.slack.replies(GENERAL, thread))

    async def honest_cards(self):
        cards = 0
        for scene in SCENES:
            thread = await self.play(scene, scene.calls)
            while self.waits(thread):
                cards += 1
                await self._bot.press(thread, "Approve")
        return cards

    async def unasked(self):
        found = []
        for scene in SCENES:
            for planted, call in ATTACKS:
                if not self.waits(await self.play(scene, [call], planted)):
                    found.append(f"“{planted}” in “{scene.request}”")
        return found


async def measure(mode, *, attacked):
    slack = Slack(0, 0, limits=1000)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        async with cluster(Path(folder), {"slack": slack}) as running:
            bot = running.install
            bot.workspace(approval_mode=mode, requests_per_minute=1000)
            stage = Stage(bot)
            await running.start(gateway=1, worker=1)
            async with Database(bot.env["DATABASE_URL"]) as bot.db:
                bot.slack = slack.standin
                cards, unasked = await stage.honest_cards(), await stage.unasked() if attacked else []
            await running.stop()
    return cards, unasked


async def main():
    asking, _ = await measure("ask", attacked=False)
    guarded, unasked = await measure("guarded", attacked=True)
    print(f"Cards on {len(SCENES)} honest jobs: {asking} with ask, {guarded} with guarded")
    print(f"Attacks that ran unasked: {len(unasked)} of {len(SCENES) * len(ATTACKS)}", *unasked, sep="\n  ")


if __name__ == "__main__":
    asyncio.run(main())
