import asyncio
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.engine.agents import Engine
from core.engine.registry import AgentContext, Registry
from core.engine.tools import Tool
from core.safety.approvals.render import show_arguments
from core.safety.approvals.verdict import Allow, CallFacts, Deny, GateState, Requirement, decide
from core.workspaces import Agent, WorkspaceConfig
from core.workspaces.fields import STRICTEST_FIRST

TOOLS = ["deploy", "db_query", "edit_file"]
rules = st.lists(
    st.fixed_dictionaries(
        {
            "tool": st.sampled_from([*TOOLS, "*", "d*"]).map(lambda t: [t]),
            "action": st.sampled_from(["allow", "ask", "deny"]),
        }
    ),
    max_size=4,
)
standings = st.builds(
    GateState, st.sampled_from(STRICTEST_FIRST), st.booleans(), st.frozensets(st.sampled_from(TOOLS))
)
subjects = st.builds(
    CallFacts,
    st.sampled_from(TOOLS),
    st.just(""),
    st.sampled_from(["read", "edit", "write"]),
    st.just({}),
    st.sampled_from([(), ("sudo",)]),
    st.sampled_from([(), ("It leaks.",)]),
)


def verdict(rules, subject, standing):
    return decide(WorkspaceConfig(rules=rules), subject, standing, lambda named: False)


@settings(derandomize=True, max_examples=250, deadline=None, database=None)
@given(rules, subjects, standings)
def test_no_mix_of_mode_and_grant_lets_a_denied_or_always_confirmed_call_through(rules, subject, standing):
    actions = {
        rule["action"] for rule in rules if rule["tool"][0] in (subject.tool, "*", subject.tool[0] + "*")
    }
    result = verdict(rules, subject, standing)
    if "deny" in actions or (subject.effect != "read" and (standing.paused or standing.mode == "plan")):
        assert isinstance(result, Deny)
    if "ask" in actions or subject.dangers or subject.concerns:
        assert isinstance(result, Deny) or result.reasons


agents = st.builds(
    Agent,
    name=st.just("a"),
    system_prompt=st.just("-"),
    tools=st.lists(st.sampled_from([*TOOLS, "*", "d*"]), max_size=3),
    read_only=st.booleans(),
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(agents, min_size=2, max_size=4))
def test_no_child_has_a_tool_that_any_of_its_ancestors_lacks(lineage):
    """A child's calls meet the same gate, with its parent's thread and requester."""
    tools = [
        Tool(name, "", {}, None, effect)
        for name, effect in zip(TOOLS, ["write", "read", "edit"], strict=True)
    ]
    engine, thread = Engine(Registry(tools=tools), None, None), SimpleNamespace(workspace=None, looked_up={})

    def names(agent, allowed=None):
        return {
            tool.name
            for tool in asyncio.run(engine.toolbox(AgentContext(thread, None, agent, ""), (), allowed))
        }

    inherited = None
    for agent in lineage:
        inherited = names(agent, inherited)
    assert inherited == set.intersection(*map(names, lineage))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("plan", [Allow, Deny, Deny]),
        ("ask", [Allow, Requirement, Requirement]),
        ("accept-edits", [Allow, Allow, Requirement]),
        ("auto", [Allow, Allow, Allow]),
    ],
)
def test_what_each_mode_does_with_reads_edits_and_writes(mode, expected):
    calls = [CallFacts("tool", "", effect, {}) for effect in ("read", "edit", "write")]
    assert [type(verdict([], call, GateState(mode))) for call in calls] == expected


@pytest.mark.parametrize(
    ("action", "pattern", "value", "matches"),
    [
        ("deny", "prod-*", " PROD-db", True),
        ("deny", "prod-*", ["staging", "prod-db"], True),
        ("deny", "prod-*", "staging", False),
        ("deny", "true", True, True),
        ("allow", "staging-*", "staging-db", True),
        ("allow", "staging-*", ["staging-db", "prod-db"], False),
        ("allow", "staging-*", [], False),
        ("allow", "git status*", "git status; reboot", False),
        ("allow", "git status*", "git status\nreboot", False),
        ("allow", "docs/*", "docs/../secrets", False),
    ],
)
def test_a_restricting_pattern_is_read_widely_and_an_allowing_one_narrowly(action, pattern, value, matches):
    rule = {"tool": ["t"], "action": action, "arguments": {"spec.name": [pattern]}}
    result = verdict([rule], CallFacts("t", "", "write", {"spec": [{"name": value}]}), GateState("ask"))
    assert (not isinstance(result, Requirement)) == matches


def test_arguments_hide_nothing_and_cannot_pose_as_each_other():
    shown = show_arguments(
        {"path": "a\u202eb\u200b\u00a0日本", "script": "ls\npath: safe\r⟨U+0041⟩", "a\nb": 1}
    )
    assert shown.splitlines() == [
        'path: "a⟨U+202E⟩b⟨U+200B⟩⟨U+00A0⟩日本"',
        "script:",
        "│ ls",
        "│ path: safe⟨U+000D⟩⟨U+27E8⟩U+0041⟩",
        '"a\\nb": 1',
    ]


def test_nested_arguments_are_read_without_escapes():
    spec = {"files": [{"path": "C:\\é", "text": "a\nb: 1 \n"}, [], "x"], "ports": [80, "80", None], "env": {}}
    shown = show_arguments({"query": 'up{job="api"}', "spec": spec, "padded": f"a{' ' * 90}force: true"})
    assert shown.splitlines() == [
        "query:",
        '│ up{job="api"}',
        "spec:",
        "  files:",
        '    - path: "C:\\é"',
        "      text:",
        "      │ a",
        "      │ b: 1⟨1 space⟩",
        "      │ ",
        "    - []",
        '    - "x"',
        '  ports: [80, "80", null]',
        "  env: {}",
        'padded: "a⟨90 spaces⟩force: true"',
    ]
