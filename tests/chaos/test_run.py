"""The chaos run in small."""

import random

import pytest

from benchmarks.chaos.run import Options, run
from benchmarks.chaos.script import Conversation, plan

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


async def test_every_kind_of_fault_is_survived(tmp_path):
    report = await run(tmp_path, plan(random.Random(1), 44), Options())
    assert report.violations == []
    assert len(report.faults) == 23
    assert report.counts["side effects"] >= 12
    assert report.counts["failures answered by Slack"] and report.counts["failures answered by Discord"]


async def test_without_fencing_a_frozen_worker_answers_twice(tmp_path):
    conversations = [Conversation(number, "slack", "plain", number, 3 + number) for number in range(3)]
    options = Options(fenced=False, only=("worker frozen as it asks its model",), least_seconds=0)
    report = await run(tmp_path, conversations, options)
    assert "reply twice" in {violation.kind for violation in report.violations}
