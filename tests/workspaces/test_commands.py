import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from bot.commands.workspaces import check, init
from core.base.errors import WatchbillError
from core.workspaces import Agent, WorkspaceConfig, Workspaces, bundled_root, read_file

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WATCHBILL_WORKSPACES", str(root))
    monkeypatch.setenv("WATCHBILL_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.delenv("WATCHBILL_POLICY", raising=False)
    return lambda command, *arguments: CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_init_gives_four_agents_that_pass_check(root, run):
    assert "watchbill check" in run(init, "SRE").output
    result = run(check)
    assert result.exit_code == 0
    assert "developer, architect, analyst, assistant (default), moderator" in result.output
    agents = [read_file(path, Agent).value for path in sorted((root / "sre/agents").glob("[a-z]*"))]
    assert [(a.priority, a.temperature, a.read_only, a.length_guidance.split()[2]) for a in agents] == [
        (55, None, True, "600"),
        (58, None, True, "700"),
        (70, 0.2, False, "800"),
        (1, 0.4, False, "300"),
    ]


def test_each_template_fits_the_schema_that_it_points_editors_at(root, run):
    run(init, "sre")
    paths = list((root / "sre").rglob("*.yaml"))
    assert len(paths) == 12
    for path in paths:
        text = path.read_text()
        target = path.parent / re.match(r"# yaml-language-server: \$schema=(.+)", text)[1]
        jsonschema.validate(yaml.safe_load(text), json.loads(target.read_text()))


@pytest.mark.parametrize(
    ("name", "model"), [("workspace.yaml", WorkspaceConfig), ("agents/_FULL_TEMPLATE.yaml", Agent)]
)
def test_the_commented_templates_show_every_key(write, name, model):
    text = (bundled_root() / "_templates" / name).read_text()
    uncommented = re.sub(r"(?m)^# (?= *[a-z_]+:)", "", text)
    assert read_file(write(name, uncommented), model).value.model_fields_set == set(model.model_fields)


def test_init_overwrites_and_shadows_nothing(root, write, run):
    mine = [write(name, "mine") for name in ("Sre/workspace.yml", "Sre/agents/developer.yaml")]
    run(init, "sre")
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert not (root / "Sre/workspace.yaml").exists()
    assert (root / "Sre/agents/analyst.yaml").exists()
    assert "unchanged" in run(init, "sre").output


@pytest.mark.parametrize("name", ["", "../up", "a/b", "_global", ".git", "my team", "x" * 65])
def test_init_refuses_bad_names(root, run, name):
    with pytest.raises(WatchbillError, match="cannot name a workspace"):
        run(init, name)
    assert not root.exists()


def test_init_says_what_is_in_its_way(write, run):
    write("sre", "a file")
    with pytest.raises(WatchbillError, match=r"Cannot write .*sre"):
        run(init, "sre")


def test_check_prints_problems_and_fails(write, run):
    path = write("sre/workspace.yaml", "\napproval_mode: atuo")
    result = run(check)
    assert result.exit_code == 1
    assert result.output == f"{path}:2: 'atuo' is not a value of 'approval_mode'. Did you mean 'auto'?\n"


def test_the_shipped_default_leaves_no_choice_of_agent():
    workspaces = Workspaces(bundled_root())
    workspaces.load()
    assert workspaces.default.config.description
    assert [agent.name for agent in workspaces.default.agents] == ["assistant"]


def test_check_applies_the_manuals_policy_from_the_data_folder(write, run, tmp_path):
    write(
        "../data/policy.yaml",
        re.search(r"```yaml\n(.*?)```", (DOCS / "tools/policy.md").read_text(), re.DOTALL)[1],
    )
    write("sre/workspace.yaml", 'channels: ["slack:#incidents"]')
    assert "limited by the policy: variables, programs, channels, models, modes" in run(check).output
    write("sre/workspace.yaml", "approval_mode: auto")
    assert "workspace.yaml:1: the policy does not allow the mode auto" in run(check).output


@pytest.mark.parametrize(
    ("name", "cause"), [("../none.yaml", "not a file"), ("sre/policy.yaml", "inside the")]
)
def test_a_policy_that_is_missing_or_within_the_authors_reach_is_an_error(
    root, write, run, monkeypatch, name, cause
):
    write("sre/policy.yaml", "")
    monkeypatch.setenv("WATCHBILL_POLICY", str(root / name))
    with pytest.raises(WatchbillError, match=cause):
        run(check)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("channels: [slak:C1]", "Did you mean 'slack'?"),
        ("channels: [slack:incidents]", "'slack:#incidents'"),
        ('admins: ["slack:#ops"]', "not an id on slack"),
        ("rules: [{tool: a, approvers: [discord:alice]}]", "not an id on discord"),
        ("admins: [terminal:ada, discord:112233445566778899, slack:S0A]", "No problems"),
    ],
)
def test_addresses_are_held_against_the_platforms(write, run, text, told):
    write("sre/workspace.yaml", text)
    assert told in run(check).output
