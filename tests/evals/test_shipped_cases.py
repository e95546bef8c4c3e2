"""The cases that ship with the templates, and those for Watchbill's own prompts."""

import re
import shutil

from bot.commands.workspaces import init
from core.workspaces.templates import create_workspace
from tests.harness import ROOT


async def test_every_template_starts_with_cases_and_all_shipped_cases_are_valid(install):
    [first, *others] = next(option.type.choices for option in init.params if option.name == "template")
    assert "watchbill eval -w mine" in (await install.run("init", "mine", "--template", first)).out
    for template in others:
        create_workspace(install.workspaces, template, template)
    shutil.copytree(ROOT / "benchmarks/evals", install.workspaces, dirs_exist_ok=True)
    checked = await install.run("check")
    assert checked.code == 0, checked.out
    counts = list(map(int, re.findall(r"cases: (\d+)", checked.out)))
    assert len(counts) == 1 + len(others) + len(list(ROOT.glob("benchmarks/evals/*/workspace.yaml")))
    folders = (ROOT / "workspaces/_templates", ROOT / "benchmarks/evals")
    shipped = [path for folder in folders for path in folder.rglob("*.yaml")]
    assert sum(counts) == sum(1 for path in shipped if re.search(r"^expect:", path.read_text(), re.MULTILINE))
