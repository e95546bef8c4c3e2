"""Each check of the chaos run catches its violation, and only that."""

from dataclasses import replace

import pytest

from benchmarks.chaos.checks import violations
from benchmarks.chaos.people import Record
from benchmarks.chaos.platforms import Shown

HERE, THERE = ("C1", "1.0"), ("C1", "2.0")
ANSWERS = {10: [["q10r1w0", "q10r1w1"], ["q10r2w0", "q10r2w1"]], 20: [["q20r4w0"]]}
FIRST, SECOND = Shown(HERE, "q10r2w0"), Shown(HERE, "q10r2w1")
CARD = Shown(THERE, '*Approved: ops_deploy*\nchange: "q20r3c"')
DONE = Shown(THERE, "q20r4w0")
GOOD = [FIRST, SECOND, CARD, DONE]


def judged(shown=GOOD, ran=("q20r3c",), approved=(("q20r3c", 0),)):
    record = Record([{"change": call} for call in ran], {10: HERE, 20: THERE}, dict(approved))
    return [violation.kind for violation in violations(shown, ANSWERS, record)]


def test_a_clean_run_passes():
    assert judged() == []


@pytest.mark.parametrize(
    ("kind", "shown"),
    [
        ("unanswered", [CARD, DONE]),
        ("reply twice", [*GOOD, FIRST, SECOND]),
        ("reply twice", [Shown(HERE, "q10r1w0"), *GOOD]),
        ("reply twice", [*GOOD, CARD]),
        ("broken reply", [FIRST, CARD, DONE]),
        ("broken reply", [SECOND, FIRST, CARD, DONE]),
        ("broken reply", [*GOOD, SECOND]),
        ("broken reply", [Shown(HERE, "q10r1w0"), SECOND, CARD, DONE]),
        ("left half-streamed", [FIRST, replace(SECOND, unfinished=True), CARD, DONE]),
        ("card left open", [*GOOD, Shown(THERE, "ops is working\n⏳ ops_deploy q20r3c", ("Stop",))]),
        ("wrong thread", [*GOOD, replace(DONE, place=HERE)]),
        ("wrong thread", [FIRST, SECOND, replace(CARD, place=HERE), DONE]),
        ("wrong thread", [*GOOD, Shown(("C1", None), "I could not answer")]),
        ("stray message", [*GOOD, Shown(HERE, "Something went wrong on my side.")]),
    ],
)
def test_what_a_thread_must_not_show(kind, shown):
    assert judged(shown) == [kind]


def test_a_side_effect_must_be_approved_first_and_happen_once():
    assert judged(ran=["q20r3c"] * 2) == ["side effect twice"]
    assert judged(ran=["q20r3c", "q20r5c"], approved={"q20r3c": 0, "q20r5c": 0}) == ["side effect twice"]
    assert judged(approved={}) == ["side effect unapproved"]
    assert judged(approved={"q20r3c": 1}) == ["side effect unapproved"]
    denied = replace(CARD, text=CARD.text.replace("Approved", "Denied"))
    assert judged([FIRST, SECOND, denied, DONE]) == ["side effect unapproved"]
    assert judged(ran=[]) == ["approved and not done"]
