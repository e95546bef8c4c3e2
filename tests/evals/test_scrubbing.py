"""People and secrets leave a text, and all else stays."""

from dataclasses import dataclass

import pytest

from core.base.errors import RefusalError
from core.chat import Person
from core.evals.case import Case
from core.evals.case_text import as_yaml
from core.evals.scrubbing import MAX_PEOPLE, scrubber_for
from core.workspaces.files import read_file
from core.workspaces.secrets import Redactor


@dataclass
class Lister:
    answer: str = "NONE"
    room: int = 60_000

    async def write(self, task, material):
        assert "hunter2hunter2" not in material
        return self.answer


async def scrubber(text, name, listed="NONE", colleagues=()):
    asker = Person("discord:123456789012345678", name)
    return await scrubber_for(
        Lister(listed), Redactor(["hunter2hunter2"]), [text], [asker], colleagues, {"ops"}
    )


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "Ana Lima",
            "Ana's, LIMA’s, ana.lima, AnaLima, ana_x",
            "Person1's, Person1’s, Person1, Person1, Person1_x",
        ),
        ("Ana Lima", "banana analysis, climate", "banana analysis, climate"),
        ("Ana (she/her) | on call", "Ana said her call", "Person1 said her call"),
        (
            "José",
            r'"x\nJos\u00e9" jose %2FJose Josés Jose' + "\u0301",
            r'"x\nPerson1" Person1 %2FPerson1 Person1 Person1',
        ),
        ("Will Page", "Will you page Will? It will. will's", "Will you page Person1? It will. Person1's"),
        (
            "May",
            'By May 5 May may go. {"by": "may"} @may',
            'By May 5 Person1 may go. {"by": "Person1"} @Person1',
        ),
        ("田中 太郎", "田中さんと田中太郎の件", "Person1さんとPerson1の件"),
        ("민수", "민수가 했다", "Person1가 했다"),
        ("Alice", "请Alice看", "请Person1看"),
        ("Анна Петрова", "Скажи Анне Петровой про анализ", "Скажи Person1 Person1 про анализ"),
        ("Γιώργος", "του Γιώργου", "του Person1"),
        ("محمد", "أرسل لمحمد", "أرسل لPerson1"),
        ("प्रिया", "प्रिया ने कहा", "Person1 ने कहा"),
        ("x_42", "x_42 and x", "Person1 and x"),
        ("a.*(", "a b", "a b"),
        ("Ana", "123456789012345678 <@U024BE7LH> U024BE7LH", "person1_id <@person2_id> person2_id"),
        (
            "Ana",
            "ana@a.io ANA@a.io ana@b.io",
            "person1@example.com person1@example.com person1.2@example.com",
        ),
        ("Ana", r"to\nzed%40a.io git@a.io:x lib@1.2.3", r"to\nperson2@example.com git@a.io:x lib@1.2.3"),
        ("Ana", "@Raj Patel and raj, @Kim Please", "@Person2 and Person2, @Person3 Please"),
        ("Ana", "@here @ops @types/node `@property`", "@here @ops @types/node `@property`"),
        (
            "Ana",
            "ana-team@a.io zed+support@a.io, ssh -p 22 zed@db.a.io, scp x zed@db.a.io:/tmp",
            "Person1-team@a.io person2@example.com, ssh -p 22 person2@db.a.io, scp x person2@db.a.io:/tmp",
        ),
        ("Ana", "it is hunter2hunter2", "it is [REDACTED:known-secret]"),
    ],
)
async def test_a_name_goes_however_it_is_written(name, text, expected):
    assert (await scrubber(text, name)).text(text) == expected


async def test_what_is_no_person_s_stays():
    text = (
        "Mail it-help@corp.com or hr@corp.com, or ping @oncall, @on-call and @payments-team. ssh deploy@db.corp.com, "
        "git@corp.com:a/b.git, @corp/ui, logo@2x.png, getty@tty1.service\n@cache\n@pytest.fixture\ndef cache(): ..."
    )
    assert (await scrubber(text, "Ana", "oncall\nIT Support")).text(text) == text


async def test_the_model_only_lists_and_colleagues_count_where_they_are_named():
    text = "Olu Ade owns ops. Olu's key. Ask lena berg, not the berry."
    listed = "Here are the names:\n1. **Olu Ade**\n- Olu's\n- ops\n- Nobody Real"
    colleagues = [Person("slack:U1", "Lena Berg"), Person("slack:U2", "berry")]
    found = await scrubber(text, "Mark", listed, colleagues)
    assert found.text(text) == "Person3 owns ops. Person3's key. Ask Person2, not the berry."
    assert found.value({"olu": ["mark", 123456789012345678, 7]}) == {"Person3": ["Person1", "person1_id", 7]}
    assert found.name("mark-asks-olu") == "Person1-asks-Person3"
    with pytest.raises(RefusalError, match="more than 500 people"):
        await scrubber(" ".join(f"@{chr(0x4E00 + n) * 2}" for n in range(MAX_PEOPLE + 1)), "Ana")


@pytest.mark.parametrize(
    "text", ["no", "1e3", "a: b #c", "x\n  y \n---\nexpect: {}", "a\x85b\u2028c\x1b", "*é ${X}"]
)
def test_any_text_is_read_back_from_a_case_s_file_as_it_was(text, tmp_path):
    results = [{"arguments": {"a": text, "b": 3, "c": "3"}, "result": text}]
    case = Case(
        message=text, earlier=[{"text": text}], tools={"a": text, "b": results}, expect={"judge": text}
    )
    (file := tmp_path / "case.yaml").write_text(as_yaml(case, [text]))
    assert read_file(file, Case).value == case
