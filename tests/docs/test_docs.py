import re

import pytest

from tests.docs.generate import documents
from tests.harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_generated_documents_are_current():
    stale = [path.name for path, text in documents().items() if path.read_text() != text]
    assert not stale, "Run: python -m tests.docs.generate"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_the_readme_lists_every_page(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    targets = [target for target in re.findall(r"\]\(([^)#]+)[^)]*\)", prose) if "://" not in target]
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()


async def test_the_workspace_examples_load(install):
    examples = [
        text
        for page in PAGES
        for text in re.findall(r"(?s)```yaml\n# (?:\S+/)?workspace\.yaml[^\n]*\n(.*?)```", page.read_text())
    ]
    for number, text in enumerate(examples):
        install.write(
            f"example{number}/workspace.yaml", re.sub(r"(?m)^(channels|default_agent):.*", "", text)
        )
    result = await install.run("check")
    assert len(examples) > 5 and result.code == 0, result.out
