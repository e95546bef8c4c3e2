"""Typed inputs: how they are defined, typed and offered by platforms. No bot runs here."""

import json

import pytest
from click.testing import CliRunner

from adapters.discord.commands import listing
from bot.commands.manifest import manifest
from bot.commands.workspaces import check
from bot.settings import load_settings
from bot.wiring import built_in_commands
from core.base.errors import RefusalError
from core.base.records import dump, load
from core.workspaces import BrokenFile, Workspaces
from core.workspaces.workflows import Workflow, fill, read_workflow
from tests.automation.workflows.support import read_inputs
from tests.automation.workflows.test_files import write
from tests.standins.discord_rules import check_commands

DEPLOY = Workflow(
    name="deploy",
    command="deploy",
    inputs={
        "env": {"choices": ["staging", "prod"]},
        "replicas": {"type": "integer", "default": 2},
        "dry": {"type": "boolean", "default": False},
        "note": {"default": ""},
    },
    steps=[{"id": "s", "prompt": "x"}],
)


def file(inputs="{}", more="", name="flow"):
    return f"name: {name}\ninputs: {inputs}\nsteps: [{{id: s, prompt: x}}]\n{more}\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WATCHBILL_WORKSPACES", str(tmp_path / "w"))
    monkeypatch.setenv("WATCHBILL_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "w"


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("prod", "prod|2|false|"),
        ("PROD\u00a0+03 Yes the disk isn't full", "prod|3|true|the disk isn't full"),
        ("Replicas=３ ENV=“Prod”", "prod|3|false|"),
        ("env = `prod` 3 note=„a b“", "prod|3|false|a b"),
        ("—env=prod note=[a.io](http://a.io)", "prod|2|false|a.io"),
        ("env: prod Replicas:3 note: 'a b'", "prod|3|false|a b"),
        ("--env prod —replicas 3 --bg", "prod|3|false|"),
        ("prod --replicas 3 --dry = on", "prod|3|true|"),
        ("prod 3 no mind —dry run, env: test", "prod|3|false|mind —dry run, env: test"),
        ("prod dry=on 4 <https://a.io/?b=1>", "prod|4|true|https://a.io/?b=1"),
    ],
)
def test_words_go_to_the_inputs_by_position_or_name(typed, values):
    assert "|".join(read_inputs(DEPLOY, typed)[0].values()) == values


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        (
            "env=prdo",
            r"not `prdo`. Did you mean `prod`\? Write `/deploy env=staging\|prod \[replicas=INTEGER\]",
        ),
        ("prod 2.5", "whole number"),
        ("prod 1_000", "whole number"),
        (f"prod {'9' * 16}", "15 digits"),
        ("prod replicas=", "not an empty text"),
        ("prod 1 perhaps", "true or false"),
        ("prod env=staging", "twice"),
        ("prod --dry --bg", "`dry=VALUE`"),
        ("--evn prod", "Besides the inputs, the only option"),
        ("prod replica=3", "Did you mean `replicas`"),
        ("prod note=scale 3", "quotes"),
        ("prod 3 no more note=x", "no input left for `more`"),
    ],
)
def test_a_wrong_or_unclear_value_is_refused(typed, told):
    with pytest.raises(RefusalError, match=told):
        read_inputs(DEPLOY, typed)


def test_choices_stay_as_written_and_a_pattern_is_whole_and_never_slow(tmp_path):
    inputs = (
        "{a: {choices: [on, no, 1.10, 007, null], default: no}, b: {pattern: '(x+)+y'}, c: {type: number}}"
    )
    workflow = load(Workflow, dump(read_workflow(write(tmp_path, "flow.yaml", file(inputs))).value))
    assert workflow.inputs["a"].choices == ("on", "no", "1.10", "007", "null")
    assert read_inputs(workflow, "b=xy c=.50")[0] == {"a": "no", "b": "xy", "c": "0.5"}
    for wrong in ("x" * 10_000, "xy;ls", "XY"):
        with pytest.raises(RefusalError, match="must match"):
            read_inputs(workflow, f"on {wrong} 1")
    filled = fill({"whole": ["${ N }"], "part": "n=${n}", "plain": "$${n}"}, {"n": "3"}.get, {"n": 3})
    assert filled == {"whole": [3], "part": "n=3", "plain": "${n}"}


@pytest.mark.parametrize(
    ("inputs", "more", "told"),
    [
        ("{a: {choices: [prod], default: prd}}", "", ":2: .*not among its choices. Did you mean 'prod'"),
        ("{a: {type: integer, default: two}}", "", "default that must be a whole number"),
        (
            "{a: {type: integer, choices: [1, on], default: 1}}",
            "",
            "choice that must be a whole number, not 'on'",
        ),
        ("{a: {choices: []}}", "", "empty choice, or none"),
        ("{a: {pattern: '(a'}}", "", "is not a pattern"),
        ("{a: {pattern: 'a', type: number}}", "", "is for text"),
        ("{a: {type: int}}", "", "Did you mean 'integer'"),
        ("[env]", "lock: x-${evn}", ":4: the lock inserts 'evn'.*Did you mean 'env'"),
        ("[env]", "command: two words", ":4: .*cannot be a command"),
    ],
)
def test_mistakes_in_a_definition_are_named(tmp_path, inputs, more, told):
    with pytest.raises(BrokenFile, match=told):
        read_workflow(write(tmp_path, "flow.yaml", file(inputs, more)))


def test_check_finds_a_command_that_is_taken_and_the_manifest_lists_the_others(root):
    for name, command in {"a": "/Ship", "b": "ship", "c": "decide", "d": "remind"}.items():
        write(root, f"default/workflows/{name}.yaml", file("[what]", f"command: {command}", name))
    found = CliRunner().invoke(check).output
    assert "b.yaml:4: /ship is also the command of the workflow 'a'" in found
    assert "c.yaml:4: /decide is a built-in command" in found
    listed = json.loads(CliRunner().invoke(manifest, ["slack"]).output)["features"]["slash_commands"]
    assert [each["command"] for each in listed] == ["/watchbill", "/ship"]
    assert listed[1]["usage_hint"] == "what=…"


def test_discords_list_serves_every_workspace_within_its_limits(root):
    wide = {f"i{n}": {"choices": [f"{c}{'x' * 90}" for c in range(25)]} for n in range(20)}
    for workspace, command, inputs in [
        ("default", "go", "{n: {type: integer, default: 1}, env: {choices: [a, b]}, only: {}}"),
        ("sre", "go", "{env: {choices: [c]}, n: {type: number}}"),
        ("sre", "wide", json.dumps(wide)),
        ("sre", "odd", "[größe]"),
        ("elsewhere", "hidden", "{}"),
    ]:
        write(root, f"{workspace}/workflows/{command}.yaml", file(inputs, f"command: {command}", command))
    write(root, "sre/workspace.yaml", "channels: ['discord:1']")
    (workspaces := Workspaces(root)).load()
    check_commands(commands := listing(built_in_commands(load_settings()), workspaces))
    options = {command["name"]: command["options"] for command in commands}
    assert [(o["name"], o["type"], o["required"], o.get("autocomplete")) for o in options["go"]] == [
        ("env", 3, True, True),
        ("n", 3, False, None),
        ("only", 3, False, None),
    ]
    assert len(options["wide"]) == 20 and options["odd"][0]["name"] == "arguments" and "hidden" not in options


def test_check_finds_a_triggers_wrong_input(root):
    write(root, "default/workflows/flow.yaml", file("{env: {choices: [prod]}}"))
    trigger = "{message: x, channel: 'slack:C0GENERAL', workflow: flow, inputs: {env: prdo}}"
    write(root, "default/workspace.yaml", f"triggers:\n  t: {trigger}\n")
    assert "not 'prdo'. Did you mean 'prod'?" in CliRunner().invoke(check).output
