import pytest

from core.base.errors import RefusalError
from core.evals.report import Attempt, CaseResult, Report
from core.learning.cards import PART_CHARACTERS, in_parts, shown_case
from core.learning.checks import choose_check
from core.learning.drafting import Drafted, edited
from core.learning.form import read_fields
from core.learning.lesson import Draft
from core.learning.trial import scores_of

STEPS = "1. Drain the node.\n2. Wait  5 minutes.\n3. Reboot it.\n4. Drain the queue."


@pytest.mark.parametrize(
    "reply",
    [
        "TITLE: Port?\nTEXT: Use 8443.\nCHECK: 8443",
        "Sure!\r\n\r\n**Title:** Port?\r\n**Text**: Use 8443.\r\n**Check:** 8443\r\n",
        "```text\n- TITLE: Port?\n- TEXT:\nUse 8443.\n- CHECK: 8443\n```",
        "## CHECK: 8443\n## TITLE: Port?\n## TEXT: Use 8443.",
        "Sure:\n```markdown\n**TITLE: Port?**\n**TEXT: Use 8443.**\n**CHECK: 8443**\n```\nHope that helps!",
        "## Title\nPort?\n\n**TEXT**\nUse 8443.\n\n---\n\n### CHECK\n8443",
        "1. TITLE：Port?\n2. **TEXT**：Use 8443.\n3. CHECK：8443",
    ],
)
def test_labels_are_read_as_models_write_them(reply):
    wanted = {"TITLE": "Port?", "TEXT": "Use 8443.", "CHECK": "8443"}
    assert read_fields(reply, list(wanted)) == wanted


def test_a_step_that_looks_like_a_label_stays_in_the_text():
    fields = read_fields("TEXT: Reboot.\nCheck: the light is on.\nCHECK: light", ["TEXT", "CHECK"])
    assert fields == {"TEXT": "Reboot.\nCheck: the light is on.", "CHECK": "light"}
    text = "**Set** it:\n```yaml\ncheck: true\n```"
    assert read_fields(f"```\nText:{text}\nCheck: true\n```", ["TEXT", "CHECK"]) == {
        "TEXT": text,
        "CHECK": "true",
    }


def test_a_change_touches_only_its_passage():
    assert edited(STEPS, '"Wait 5 minutes."', "Wait 9 minutes.") == STEPS.replace(" 5", "9")
    assert edited(STEPS, "-", "5. Tell the team.") == f"{STEPS}\n\n5. Tell the team."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Drain the", "Empty the", "has twice"),
        ("Pray.", "Hope.", "lacks"),
        (STEPS, "Just reboot.", "rewrite much"),
        ("-", "Reboot it.", "already"),
    ],
)
def test_a_change_that_would_mangle_a_skill_is_refused(old, new, cause):
    with pytest.raises(RefusalError, match=cause):
        edited(STEPS, old, new)


def check(text, chosen, answered=None, kind="answer", unhelpful=""):
    return choose_check(
        Drafted(Draft(kind, "", "", "", ""), text, chosen),
        answered=answered or text,
        asked="Which proxy port?",
        unhelpful=unhelpful,
        scrub=lambda text: text.replace("Dana", "Person2"),
    )


def test_a_case_expects_words_that_people_wrote_and_the_question_lacks():
    said = "The proxy is on port 8443 now."
    assert check("Use port `8443` of the proxy.", '"Port 8443"', said) == "port 8443"
    assert check("Use port 8443 of the proxy.", "proxy", said) == "8443"
    assert check("Not 18080 but 8443.", "", unhelpful="It is 18080.") == "8443"
    assert check("请使用端口8443。", "", "现在是8443") == "8443"
    assert check("Mail it-help@corp.com.", "") == "it-help@corp.com"
    assert check("Ask Dana.", "Dana") is None
    assert check("Dana signs.", "Dana", kind="skill") == "signs"
    with pytest.raises(RefusalError, match="nothing of the answer"):
        check("Use the proxy port 844.", "844", said)


def test_an_outage_on_one_side_is_no_gain():
    def report(*statuses):
        return Report(
            "", "", "", tuple(CaseResult(n, (Attempt(s),)) for n, s in zip("abc", statuses, strict=True)), 0
        )

    scores = scores_of(report("passed", "error", "passed"), report("passed", "passed", "failed"), "a", ())
    assert (scores.before, scores.after, scores.total, scores.errors, scores.worse) == (2, 1, 2, 1, ("c",))


def test_a_card_shows_no_results_of_tools():
    shown = shown_case({"message": "Hi", "tools": {"hr_pay": "90,000"}, "expect": {"answer_has": "pay"}})
    assert "hr_pay" in shown and "90,000" not in shown


def test_parts_lose_nothing_and_hide_nothing():
    diff = "\n".join(["+a\u202eb\U000e0041", "+" + "x" * 4000, *["+line"] * 500])
    parts = in_parts(diff, "evals/a.yaml", "message: hi\n")
    assert max(map(len, parts)) <= PART_CHARACTERS
    assert "".join(parts).replace("\n", "") == (
        "+a⟨U+202E⟩b⟨U+E0041⟩+" + "x" * 4000 + "+line" * 500 + "# evals/a.yamlmessage: hi"
    )
