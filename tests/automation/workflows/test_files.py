import re

import pytest
from click.testing import CliRunner

from bot.commands.workspaces import check
from core.base.errors import RefusalError
from core.base.records import dump, load
from core.workspaces import BrokenFile, Workspaces
from core.workspaces.workflows import Workflow, read_workflow
from tests.automation.workflows.support import read_inputs


def write(folder, name, text):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def flow(*steps, name="flow"):
    return f"name: {name}\ninputs: [what]\nsteps:\n" + "".join(f"- {{{step}}}\n" for step in steps)


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        (["id: a, prompt: x, dependsOn: b", "id: b, prompt: '${a}'"], r":4: .*cycle: a → b → a"),
        (["id: a, prompt: '${a}'"], "cycle: a → a"),
        (
            ["id: build, prompt: x", "id: b, prompt: x, dependsOn: biuld"],
            r":5: .*'biuld'.*Did you mean 'build'",
        ),
        (["id: a, tool: t, arguments: {x: ['${waht}']}"], "inserts 'waht'.*Did you mean 'what'"),
        (["id: a, prompt: 'see ${what'"], r"inserts '\$\{what'"),
        (["id: a, prompt: x", "id: A, prompt: y"], ":5: 'a' already names a step"),
        (["id: what, prompt: x"], "already names an input"),
        (["id: a"], "a prompt, a tool or an approval"),
        (["id: a, prompt: x, tool: t"], "must do one thing"),
        (["id: a, tool: t, agentType: explore"], "agentType does nothing"),
        (["id: a, approval: x, retries: 1"], "retries does nothing"),
        (["id: a, prompt: x, model: gpt"], r":4: .*'gpt' is not a model\. Write openai:NAME[^\n]*$"),
        (["id: a, prompt: x, timeout: 30"], "like 30m"),
        ([f"id: s{n}, prompt: x" for n in range(51)], "at most 50"),
    ],
)
def test_mistakes_are_refused_by_name_and_line(tmp_path, steps, told):
    with pytest.raises(BrokenFile, match=told):
        read_workflow(write(tmp_path, "flow.yaml", flow(*steps)))


def test_a_workflow_is_read_back_from_its_run_unchanged(tmp_path):
    steps = "id: 1, tool: t, timeout: 365d, arguments: {n: 3, s: ' x '}", "id: b, prompt: x, depends_on: 1"
    workflow = read_workflow(write(tmp_path, "flow.yaml", flow(*steps))).value
    assert load(Workflow, dump(workflow)) == workflow and workflow.needs == {"1": [], "b": ["1"]}
    assert workflow.steps[0].arguments == {"n": 3, "s": " x "}


def test_a_broken_edit_keeps_the_last_good_version_and_a_workspace_overrides_the_user_scope(tmp_path):
    write(tmp_path, "_global/workflows/a.yaml", flow("id: shared, prompt: x"))
    write(tmp_path, "sre/workflows/a.yaml", flow("id: own, prompt: x"))
    (workspaces := Workspaces(tmp_path)).load()
    assert [list(w.workflows["flow"].value.needs) for w in workspaces] == [["shared"], ["own"]]
    write(tmp_path, "sre/workflows/a.yaml", flow("id: own, prompt: '${own}'"))
    assert workspaces.load() == [] and "cycle" in workspaces.problems[0].cause
    digest = workspaces.get("sre").file_digests["workflows/a.yaml"]
    write(tmp_path, "sre/workflows/a.yaml", flow("id: own, prompt: y"))
    assert workspaces.load() == ["sre"] and workspaces.get("sre").file_digests["workflows/a.yaml"] != digest


def test_check_knows_the_types_of_sub_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = {"WATCHBILL_WORKSPACES": str(tmp_path / "w"), "WATCHBILL_DATA_DIR": str(tmp_path / "data")}
    write(tmp_path, "w/sre/workflows/a.yaml", flow("id: a, prompt: x, agentType: explore"))
    assert "workflows: flow" in CliRunner().invoke(check, env=env).output
    write(tmp_path, "w/sre/workflows/a.yaml", flow("id: a, prompt: x, agentType: explorer"))
    assert re.search(r"a.yaml:4: .*Did you mean 'explore'", CliRunner().invoke(check, env=env).output)


TWO_INPUTS = Workflow(name="w", inputs={"a": {}, "b": {"default": "B"}}, steps=[{"id": "s", "prompt": "x"}])


@pytest.mark.parametrize(
    ("typed", "a", "b", "background"),
    [
        ("a=1 B=2", "1", "2", False),
        ("it's down,\nsee https://x/?q=1 —bg", "it's down,\nsee https://x/?q=1", "B", True),
        ("--bg a=“x b=y” b=", "x b=y", "", True),
        ("'use --bg' b=\"it's\"", "use --bg", "it's", False),
    ],
)
def test_inputs_are_read_as_people_type_them(typed, a, b, background):
    assert read_inputs(TWO_INPUTS, typed) == ({"a": a, "b": b}, background)


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("", "needs `a`"),
        ("x c=1", "no input `c`"),
        ("a=two words", "quotes"),
        ('a="open', "quotes"),
        ("x a=1", "twice"),
        ("x --background", "only option"),
        ("x" * 20_001, "over 20,000"),
    ],
    ids=range(7),
)
def test_unclear_inputs_are_refused(typed, told):
    with pytest.raises(RefusalError, match=told):
        read_inputs(TWO_INPUTS, typed)
