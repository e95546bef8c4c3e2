"""Every YAML example goes through the real loader for the file that its first line names."""

import json
import re
import shutil

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from bot.commands.workspaces import check
from bot.schemas import schema_text
from core.coding.review.config import read_config
from tests.docs.pages import PAGES, tokens
from tests.harness import ROOT, clean_environment

IN_A_WORKSPACE = {
    "workspace": r"(?:(?:workspaces/)?(\w+)/)?(workspace\.yaml)",
    "agent": r"(?:(?:workspaces/)?(\w+)/)?(agents/[\w-]+\.yaml)",
    "workflow": r"(?:(?:workspaces/)?(\w+)/)?(workflows/[\w-]+\.yaml)",
    "case": r"(?:(?:workspaces/)?(\w+)/)?(evals/[\w-]+\.yaml)",
}


def examples(page):
    return [
        token
        for token in tokens(page)
        if token.type == "fence" and token.info.lower().startswith(("yaml", "yml"))
    ]


def name_of(text):
    return re.match(r"(?:# (\S+?)[,:]?\s)?", text)[1] or ""


def place(text):
    """Its kind and its path, if `watchbill check` reads it."""
    if name_of(text) == "policy.yaml":
        return "policy", "data/policy.yaml"
    for kind, pattern in IN_A_WORKSPACE.items():
        if match := re.fullmatch(pattern, name_of(text)):
            return kind, f"workspaces/{match[1] or 'default'}/{match[2]}"
    return None, None


def merged(defaults, values):
    """As Helm lays values over the chart's own."""
    if isinstance(defaults, dict) and isinstance(values, dict):
        return defaults | {key: merged(defaults.get(key), value) for key, value in values.items()}
    return values


def passes_check(text, page, folder):
    """The page's other files lie beside it, since a workspace may name its agents and workflows."""
    for each in (*(token.content for token in examples(page)), text):
        if path := place(each)[1]:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(each)
    (folder / "workspaces/sre").mkdir(parents=True, exist_ok=True)
    shutil.copytree(ROOT / "examples/plugins/rss/watchbill_rss", folder / "workspaces/_global/plugins/rss")
    result = CliRunner().invoke(check, env={"WATCHBILL_DATA_DIR": "data"}, catch_exceptions=False)
    assert result.exit_code == 0 and "No problems" in result.output, result.output
    jsonschema.Draft202012Validator(json.loads(schema_text(place(text)[0]))).validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        pytest.param(page, token.content, id=f"{page.relative_to(ROOT)}:{token.map[0] + 1}")
        for page in PAGES
        for token in examples(page)
    ],
)
def test_every_yaml_example_loads(page, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", clean_environment())
    match name_of(text):
        case _ if place(text)[0]:
            passes_check(text, page, tmp_path)
        case ".watchbill.yaml":
            assert read_config(text.encode()).model_fields_set
        case "values.yaml":
            values = merged(yaml.safe_load((ROOT / "helm/values.yaml").read_text()), yaml.safe_load(text))
            jsonschema.validate(values, json.loads((ROOT / "helm/values.schema.json").read_text()))
        case "alertmanager.yml":
            assert isinstance(yaml.safe_load(text), dict)
        case _:
            pytest.fail("Begin the example with a comment that names its file, like `# sre/workspace.yaml`.")
