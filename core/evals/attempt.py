"""One attempt at a case: set the scene, let the real turn run, and hold what happened against what is expected."""

import asyncio
import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from core.chat import Thread
from core.chat import store as chat
from core.engine.agents.store import take_in_asides
from core.evals.case import Case
from core.evals.expectations import unmet
from core.evals.judge import judge
from core.evals.observation import Observation, observe
from core.evals.report import Attempt
from core.evals.scene import Scene
from core.evals.stage import Stage
from core.memory import history_store
from core.memory.dream import DREAM, new_dream
from core.memory.summaries import summary_after
from core.models import AssistantMessage, ModelOptions
from core.runs import store as runs

_GRACE_SECONDS = 600
_ALL_MESSAGES = 1_000_000


async def attempt(stage: Stage, case: Case, files: dict[str, Path], judge_model: ModelOptions) -> Attempt:
    scene, began = Scene(stage.new_key(), stage.workspace.name, case, files), time.monotonic()
    stage.scenes[scene.key] = scene
    try:
        async with asyncio.timeout(stage.workspace.config.limits.seconds + _GRACE_SECONDS):
            seen, reasons = await _play(stage, scene, judge_model)
    except TimeoutError:
        return Attempt("error", ("It did not end, long after the workspace's time limit.",))
    finally:
        del stage.scenes[scene.key]
    faults = [*seen.faults, *scene.faults]
    return Attempt(
        "error" if faults else "failed" if reasons else "passed",
        tuple(map(stage.redactor.redact, dict.fromkeys(faults or reasons))),
        seen.agent,
        "\n\n".join(scene.replies),
        tuple(seen.calls),
        seen.summary,
        tuple(seen.facts),
        scene.tokens,
        scene.cost,
        time.monotonic() - began,
    )


async def _play(stage: Stage, scene: Scene, judge_model: ModelOptions) -> tuple[Observation, list[str]]:
    expect = scene.case.expect
    if stored := len(scene.case.earlier) + (not expect.needs_turn):
        await stage.inbox.note_channel(scene.channel)
        await stage.send_on(scene, partial(_store_thread, scene, stored))
    if expect.needs_turn:
        await stage.inbox.receive(scene.message(len(scene.case.earlier), datetime.now(UTC)))
        await stage.settle(scene.key)
    cost = scene.cost
    if expect.max_cost is not None and scene.unpriced:
        model = min(scene.unpriced)
        scene.faults.append(f"`max_cost` needs the price of {model}. Give it `prices` in workspace.yaml.")
    if expect.needs_summary:
        await stage.send_on(scene, _summarise)
    if expect.needs_facts:
        # In their lane, a workspace's dreams would go one at a time.
        await stage.carry_out(replace(new_dream(f"{scene.key}:{DREAM}", scene.origin), lane=None))
    seen = await observe(stage.db, scene)
    reasons = [
        *(f"No result is recorded for {call}." for call in scene.unrecorded),
        *unmet(expect, seen, cost),
    ]

    async def ask_judge(thread: Thread) -> None:
        reasons.extend(await judge(thread, stage.engine.meter, judge_model, scene, seen))

    if expect.judge and not seen.answer:
        reasons.append("There is no answer to judge.")
    elif expect.judge and not seen.faults:
        await stage.send_on(scene, ask_judge)
    return seen, reasons


async def _store_thread(scene: Scene, messages: int, thread: Thread) -> None:
    """Leave the thread's first messages as the turns behind them would have."""
    run, speaker = thread.run, None
    for index, said in enumerate(scene.thread[:messages]):
        if said.is_by_agent:
            agent = said.agent or thread.workspace.default_agent.name
            run.stage(
                chat.update_conversation(run.origin, agent),
                history_store.append(run, agent, AssistantMessage(thread.redactor.redact(said.text)), None),
                chat.set_partner(run.origin, speaker),
            )
        else:
            message = scene.message(index, run.now()).redacted(thread.redactor.redact)
            speaker = message.sender.key
            run.stage(chat.add_message(scene.workspace, message, aside=True), take_in_asides(run.origin))
        # One transaction has one time, and the thread's timeline goes by the time.
        await run.checkpoint()


async def _summarise(thread: Thread) -> None:
    run = thread.run
    run.stage(take_in_asides(run.origin), runs.start(summary_after(run, _ALL_MESSAGES)))
