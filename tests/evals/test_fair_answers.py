"""Answers to Watchbill's own prompts that are right, though not written as they were asked for."""

import json

import pytest

from core.engine.agents.routing import chosen_in
from core.engine.agents.silence import says_nothing
from core.memory.writer import objects_in
from core.workspaces import Agent


@pytest.mark.parametrize(
    ("verdict", "name"),
    [
        ("_Finance_", "finance"),
        ("Team: legal", "legal"),
        ("- finance: Invoices, and legal costs.", "finance"),
        ("legal\n\nIt is about a contract, so not finance.", "legal"),
        ("Not finance. Perhaps legal?", None),
        ("finance or legal", None),
        ("", None),
    ],
)
def test_a_choice_of_agent_may_come_with_reasons(verdict, name):
    chosen = chosen_in(verdict, [Agent(name=one, system_prompt="Help.") for one in ("finance", "legal")])
    assert (chosen and chosen.name) == name


def test_silence_may_be_dressed_up_but_an_answer_is_never_taken_for_it():
    silent = [
        "",
        "Nothing.",
        "[Nothing]",
        '"NOTHING"',
        "assistant: NOTHING",
        "**NOTHING**\n\n(It is only thanks.)",
    ]
    assert list(filter(says_nothing, silent)) == silent
    spoken = [
        "Nothing is down.",
        "Changed: nothing",
        "NOTHING works. Restart it.",
        "Nothing (but see db-3)",
        "[]",
    ]
    assert not list(filter(says_nothing, [*spoken, " " * 100_000 + "x", "NOTHING" + "." * 100_000 + "x"]))


@pytest.mark.parametrize(
    "answer",
    [
        '{"facts": [{"a": 1}]',
        '```json\n{"facts": [{"a": 1}]\n```',
        'As {asked}: {"facts": [{"a": 1}]} and no {more}.',
    ],
)
def test_json_is_found_among_other_braces_and_without_its_last(answer):
    assert list(map(json.loads, objects_in(answer))) == [{"facts": [{"a": 1}]}]
