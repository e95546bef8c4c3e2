import pytest

from core.base.errors import RefusalError
from core.learning.cards import PART_CHARACTERS, in_parts
from core.learning.drafting import Drafted, edited, read_fields
from core.learning.preparing import choose_check

STEPS = "1. Drain the node.\n2. Wait  5 minutes.\n3. Reboot it.\n4. Drain the queue."


@pytest.mark.parametrize(
    "reply",
    [
        "TITLE: Port?\nTEXT: Use 8443.\nCHECK: 8443",
        "Sure!\r\n\r\n**Title:** Port?\r\n**Text**: Use 8443.\r\n**Check:** 8443\r\n",
        "```text\n- TITLE: Port?\n- TEXT:\nUse 8443.\n- CHECK: 8443\n```",
        "## CHECK: 8443\n## TITLE: Port?\n## TEXT: Use 8443.",
    ],
)
def test_labels_are_read_as_models_write_them(reply):
    wanted = {"TITLE": "Port?", "TEXT": "Use 8443.", "CHECK": "8443"}
    assert read_fields(reply, list(wanted)) == wanted


def test_a_step_that_looks_like_a_label_stays_in_the_text():
    fields = read_fields("TEXT: Reboot.\nCheck: the light is on.\nCHECK: light", ["TEXT", "CHECK"])
    assert fields == {"TEXT": "Reboot.\nCheck: the light is on.", "CHECK": "light"}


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


def test_a_case_expects_words_that_people_wrote_and_the_question_lacks():
    def check(text, chosen):
        return choose_check(
            Drafted(None, text, chosen), "The proxy is on port 8443 now.", "Which proxy port?"
        )

    assert check("Use port 8443 of the proxy.", '"Port 8443"') == "port 8443"
    assert check("Use port 8443 of the proxy.", "proxy") == "8443"
    with pytest.raises(RefusalError, match="nothing of the answer"):
        check("Use the proxy port 3128.", "3128")


def test_parts_lose_nothing_and_hide_nothing():
    diff = "\n".join(["+a\u202eb\U000e0041", "+" + "x" * 4000, *["+line"] * 500])
    parts = in_parts(diff, "evals/a.yaml", "message: hi\n")
    assert max(map(len, parts)) <= PART_CHARACTERS
    assert "".join(parts).replace("\n", "") == (
        "+a⟨U+202E⟩b⟨U+E0041⟩+" + "x" * 4000 + "+line" * 500 + "# evals/a.yamlmessage: hi"
    )
