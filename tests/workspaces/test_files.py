import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.workspaces import Agent, BrokenFile, WorkspaceConfig, read_file

BASE = "name: oncall\nsystem_prompt: Help.\n"
CLEAN = "name: oncall\nsystem_prompt: |\n  Grüße\n  #incidents\nkeywords: [a, b c]\nmodel_role: fast\n"
AGENT = Agent(name="oncall", system_prompt="Grüße\n#incidents", keywords=("a", "b c"), model_role="fast")


def problems(path, model):
    with pytest.raises(BrokenFile) as caught:
        read_file(path, model)
    return caught.value.problems


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN + "tools:\ntemperature: ~\n",
        CLEAN.replace("[a, b c]", "a, b c,"),
        CLEAN.replace("[a, b c]", "\n  - a\n  -\n  - b c  # why"),
        CLEAN.replace("name: oncall", "Name: OnCall #us").replace("model_role: fast", "modelRole: Fast"),
        CLEAN.replace("system_prompt", "System-Prompt"),
        "<<: {name: other, priority: 50}\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it_gives_the_same_agent(write, content):
    assert read_file(write("a.yaml", content), Agent).value == AGENT


def test_text_stays_as_typed(write):
    content = "name: 2024\nsystem_prompt: yes\nkeywords: [no, on, 404, 007, 1.10, 12:30, null, 2024-13-01]"
    agent = read_file(write("a.yaml", content), Agent).value
    assert (agent.name, agent.system_prompt) == ("2024", "yes")
    assert agent.keywords == ("no", "on", "404", "007", "1.10", "12:30", "null", "2024-13-01")


@pytest.mark.parametrize(
    "channels",
    [
        "[slack:C1, slack:#Incidents]",
        "slack:C1, slack:#incidents",
        '\n- slack: C1\n- Slack: "#incidents"',
        "\n- slack:C1 #ops\n- slack:#incidents",
    ],
)
def test_channels_are_normalised(write, channels):
    config = read_file(write("w.yaml", f"channels: {channels}"), WorkspaceConfig).value
    assert config.channels == ("slack:C1", "slack:#incidents")


def test_free_form_values_keep_their_types(write):
    content = "models:\n agent:\n  model: openai:m\n  extra_body: {A: 1, b: False, c: '1', d: [0.5, null, x]}"
    model = read_file(write("w.yaml", content), WorkspaceConfig).value.models.agent
    assert json.dumps(model.extra_body) == '{"A": 1, "b": false, "c": "1", "d": [0.5, null, "x"]}'


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (BASE + "keywrds: [a]", 3, "unknown key 'keywrds'. Did you mean 'keywords'?"),
        ("name: a\nsystem_promt: b", 2, "Did you mean 'system_prompt'?"),
        (BASE + "model_role: reason", 3, "Did you mean 'reasoning'?"),
        (BASE + "Name: b", 3, "already set on line 1"),
        ("name: a\nsystem_prompt:", 2, "missing or empty"),
        ("name: on call\nsystem_prompt: b", 1, "no spaces"),
        (BASE + "temperature: 0,2", 3, "like 0.2"),
        (BASE + "temperature: 3", 3, "less than or equal to 2"),
        (BASE + "priority: true", 3, "whole number"),
        (BASE + "keywords:\n\t- a", 4, "Use spaces"),
        (BASE + "tools: [*]", 3, "quotes"),
        (BASE + "tools:\n- a\n- b c", 5, "not one tool"),
        (BASE + "keywords: [a, b\npriority: 1\n", 3, "brackets"),
        (BASE + "description: Note: this", 3, "quotes"),
        (BASE + "description: Helps in #incidents", 3, "as a comment"),
        (BASE + "description: !important", 3, "YAML tag"),
        (BASE + "description: !!python/name:os.getcwd", 3, "YAML tag"),
        (BASE + "---\n" + BASE, 3, "second document"),
        ((BASE + "description: café au lait").encode("cp1252"), 3, "Save it as UTF-8"),
        ("name:\xa0a\nsystem_prompt: b", 1, "no-break space"),
        (BASE + "priority:\xa01\n", 3, "no-break space"),
        (f"```yaml\n{BASE}```", 1, "code fence"),
        ("- name: a", 1, "must hold keys"),
        pytest.param(BASE + "#" * 300_000, 1, "256 KiB", id="large"),
        pytest.param(BASE + "tools: " + "[" * 50_000, 3, "32 deep", id="deep"),
        (BASE + "tools: &a [*a]", 3, "32 deep"),
    ],
)
def test_a_mistake_is_one_problem_with_line_and_cure(write, content, line, words):
    path = write("a.yaml", content)
    [problem] = problems(path, Agent)
    assert str(problem).startswith(f"{path}:{line}: ")
    assert words in str(problem)


@pytest.mark.parametrize(
    "channels",
    [
        "#ops",
        "\n- #ops",
        "\n- slack: #ops",
        "slack:#a, #b",
        "[C1]",
        "[slack:]",
        "{slack: C1}",
        "[https://x/C1]",
    ],
)
def test_a_channel_is_never_dropped_silently(write, channels):
    assert len(problems(write("w.yaml", f"channels: {channels}"), WorkspaceConfig)) == 1


def test_nested_mistakes_are_all_found(write):
    content = "models:\n  fast: gpt\n  agent:\n    model: openai:m\n    max_token: 5\n"
    first, second = problems(write("w.yaml", content), WorkspaceConfig)
    assert (first.line, first.cause) == (2, "in 'models.fast.model', 'gpt' is not a model")
    assert (second.line, second.cure) == (5, "Did you mean 'max_tokens'?")


@pytest.mark.parametrize("shape", ["[{0}, {0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}, {0}]}}"])
def test_an_alias_bomb_is_refused(write, shape):
    levels = [f"      k{n}: &k{n} {shape.format(f'*k{n - 1}')}" for n in range(1, 20)]
    content = "models:\n  agent:\n    extra_body:\n      k0: &k0 {a: b}\n" + "\n".join(levels)
    assert "10,000 values" in problems(write("w.yaml", content), WorkspaceConfig)[0].cause


def test_json_is_read_with_lines_too(write):
    text = json.dumps({"name": "a", "system_prompt": "🙂 / \t", "keywords": ["x"]}, indent="\t")
    assert read_file(write("a.json", text.encode("utf-8-sig")), Agent).value.system_prompt == "🙂 /"
    assert problems(write("a.json", text.replace("keywords", "keyword")), Agent)[0].line == 4
    [problem] = problems(write("a.json", text.replace('"a",', '"a"')), Agent)
    assert (problem.line, problem.cause[:14]) == (3, "not valid JSON")


def test_a_named_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.yaml")
    assert "not a file" in problems(tmp_path / "a.yaml", Agent)[0].cause


PIECES = [
    *"[]{},'\"#\t?|>\0é",
    "\n",
    "\n  ",
    "- ",
    ": ",
    "&a ",
    "*a",
    "<<: ",
    "!!set ",
    "\\ud800",
    "\\UFFFFFFFF",
]
KEYS = ["channels: ", "models: ", "agent: ", "extra_body: ", "approval_mode: ", "slack:C1", "null"]


@settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES + KEYS), max_size=12).map("".join))
def test_any_text_gives_settings_or_one_line_problems(write, text):
    try:
        assert isinstance(read_file(write("w.yaml", text), WorkspaceConfig).value, WorkspaceConfig)
    except BrokenFile as error:
        assert error.problems
        assert all(str(p).isprintable() and 1 <= p.line <= text.count("\n") + 1 for p in error.problems)
