"""Reading cases, matching, the paired test and the forms of a report."""

from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from bot.commands.workspaces import check
from core.evals import render
from core.evals.comparison import compare
from core.evals.matching import fits, holds
from core.evals.report import Attempt, CaseResult, Report
from tests.harness import clean_environment

MISTAKES = {
    "expect: {}": "2: in 'expect', nothing is expected",
    "expect: {agent: asistant}": "2: there is no agent 'asistant'. Did you mean 'assistant'?",
    "expect:\n  never_calls:\n    - bash\n    - fetch_ulr": "5: this workspace has no tool 'fetch_ulr'",
    "expect: {never_calls: {tool: fetch_url, arguments: {uri: x}}}": "2: fetch_url has no argument 'uri'",
    "tool: {}\nexpect: {calls: bash}": "2: unknown key 'tool'. Did you mean 'tools'?",
    "expect: {silent: true}": "the bot always answers a mention. Set `mentioned` to false",
    "mentioned: no\nexpect: {silent: true}": "the bot would not read this message",
    "tools: {bash: {result: a, error: b}}\nexpect: {calls: bash}": "2: in 'tools.bash', a call ends in one way",
    "files: [../../../secret]\nexpect: {calls: bash}": "2: '../../../secret' is outside the workspace",
    "files: sales.csv\nexpect: {calls: bash}": "2: 'sales.csv' does not exist",
}


def test_check_names_each_mistake_with_its_file_and_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", clean_environment() | {"WATCHBILL_DATA_DIR": "data"})
    (folder := tmp_path / "workspaces/sre/evals").mkdir(parents=True)
    (tmp_path / "secret").write_text("x")
    for number, text in enumerate(MISTAKES):
        (folder / f"{number}.yaml").write_text(f"message: Hi\n{text}\n")
    (folder / "sound.yaml").write_text(
        "message: Hi\ntools: {bash: 42}\nearlier: [{speaker: assistant, text: Yes}]\nmentioned: no\n"
        "expect: {never_calls: [escalate, 'web_*']}"
    )
    (folder / "theirs.yaml").write_text("prompts: [a]\nproviders: [b]")

    result = CliRunner().invoke(check, catch_exceptions=False)

    *lines, foreign = sorted(result.output.splitlines())
    assert "theirs.yaml:1: this is no case" in foreign
    assert result.exit_code == 1 and len(lines) == len(MISTAKES), result.output
    for number, (line, words) in enumerate(zip(lines, MISTAKES.values(), strict=True)):
        assert f"evals/{number}.yaml:" in line and words in line


@pytest.mark.parametrize(
    ("text", "phrase", "is_found"),
    [
        ("It was **Restarted**.", "was restart", True),
        ("I can\u2019t\nsay.", "can't say", True),
        ("I know.", "no", False),
        ("It is 42.", "42", True),
        ("It is $42.00", "42", True),
        ("Use v2.1", "2.1", True),
        ("420, 1.42, 42.5 or 42,000", "42", False),
        ("服务已重启", "重启", True),
        ("有 3 个pod", "3个 pod", True),
        ("It is -5, or \u22125.", "5", False),
        ("温度是\u22125度", "-5", True),
        ("Days 3-5", "5", True),
        ("Days 3-5", "-5", False),
        ("It is 4.25", "4.2", False),
        ("4,200 jobs", "4200", True),
        ("4,200 jobs", "200", False),
        ("Two are left [1].", "1", False),
        ("Two are left [1].", "[1]", True),
        ("Now it is updated.", "no", False),
        ("Это интернет.", "нет", False),
        ("It was _not_ ops\\_restart.", "was not ops_restart", True),
    ],
)
def test_phrases(text, phrase, is_found):
    assert holds(text, phrase) is is_found


def test_arguments_fit_as_a_tool_would_read_them():
    given = {"service": "API", "count": "2", "size": 1.0, "query": "a[0]?", "where": {"zone": "eu-1", "x": 1}}
    assert fits({"service": "api", "count": 2, "size": 1, "query": "a[0]?", "where": {"zone": "eu-*"}}, given)
    assert not any(fits(wanted, given) for wanted in ({"service": "ap"}, {"query": "a0x"}, {"other": "*"}))


def report(*cases):
    """Each case is a letter for each attempt."""
    statuses = {"p": "passed", "f": "failed", "e": "error"}
    results = (
        CaseResult(str(number), tuple(Attempt(statuses[one], ("<a>\x1b[2J\0\ud800\nb",)) for one in letters))
        for number, letters in enumerate(cases)
    )
    return Report("sre", "", "local:demo", tuple(results), 1)


def test_the_case_and_not_the_repeat_is_the_unit_of_a_comparison():
    assert "too few cases" in compare(report("f" * 50), report("p" * 50)).verdict
    assert "too little to tell" in compare(report(*"fffffp"), report(*"pppppp")).verdict
    assert compare(report(*"p" * 9, "f"), report(*"f" * 9, "p")).p == pytest.approx(22 / 1024)
    assert "could be chance" in compare(report(*"p" * 8, *"ff"), report(*"f" * 8, *"pp")).verdict
    outage = compare(report("pp", "pp", "pf"), report("ee", "pe", "pp"))
    assert (outage.left_out, outage.same, outage.better) == (("0",), ("1",), ("2",))


def test_a_models_words_stay_text_in_the_table_and_in_xml():
    assert list(render.table(report("f")))[2] == "    <a>[2J b"
    assert ElementTree.fromstring(render.as_junit(report("f"))).find(".//failure").text == "<a>[2J b"
