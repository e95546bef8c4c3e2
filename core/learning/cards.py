"""What people see of a draft. An admin is shown all that would be learned, character for character."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from core.base.text import clip, counted
from core.chat import Button, Card
from core.evals.case import Case
from core.evals.case_text import as_yaml
from core.learning.lesson import Lesson
from core.learning.trial import Scores
from core.safety.approvals.render import visible

PART_CHARACTERS = 1400
MAX_PARTS = 10
_NAMED, _NAME_CHARACTERS = 8, 60


def in_parts(diff: str, case_path: str, case: str) -> list[str]:
    """Spell out invisible characters, and cut it all into pieces that fit a card, at a line's end if there is one."""
    parts, rest = [], visible(f"{diff}\n\n# {case_path}\n{case.rstrip()}")
    while len(rest) > PART_CHARACTERS:
        end = rest.rfind("\n", PART_CHARACTERS // 2, PART_CHARACTERS) + 1
        parts.append(rest[: end - 1] if end else rest[:PART_CHARACTERS])
        rest = rest[end or PART_CHARACTERS :]
    return [*parts, rest]


def shown_case(case: Mapping[str, Any]) -> str:
    """A case without its tools' results. The thread never saw those, and anyone in it can have a card posted."""
    tools = ", ".join(case.get("tools", ()))
    comments = [f"The recorded results of {tools} are not shown here."] if tools else []
    return as_yaml(Case.model_validate({**case, "tools": {}}), comments)


def working(run_id: int, doing: str) -> Card:
    return Card("Learning from this thread", doing, buttons=(Button("Stop", f"stop {run_id}"),))


def nothing_learned(reason: str) -> Card:
    """A card is plain text, so Markdown's backticks would show."""
    return Card("Nothing was learned", reason.replace("`", '"'))


@dataclass(frozen=True)
class Offer:
    lesson: Lesson
    parts: Sequence[str]
    """The diff and the case. If they take several parts, each has a card of its own above the one with the buttons."""
    scores: Scores
    warnings: Sequence[str]
    """Those about the draft itself. The scores add theirs."""
    nameable: Collection[str]
    """The cases whose names this channel may know."""

    def above(self) -> list[Card]:
        total = len(self.parts)
        numbered = enumerate(self.parts, 1) if total > 1 else ()
        return [Card(f"Draft {self.lesson.id}, part {n} of {total}", verbatim=part) for n, part in numbered]

    def asking(self) -> Card:
        decide = f"learn-decide {self.lesson.id}"
        learn = Button("Learn", f"{decide} yes", "plain" if self._warnings() else "primary")
        buttons = (learn, Button("Discard", f"{decide} no"))
        where = (
            ""
            if len(self.parts) == 1
            else f"The diff and the case are in the {len(self.parts)} parts above. "
        )
        return self._card("Learn this?", [*self._warnings(), f"{where}An admin decides."], buttons)

    def learned(self) -> Card:
        lesson = self.lesson
        return self._card(
            "Learned.",
            [f"Approved by {lesson.decider_name or 'an admin'}. To take it back: /learned undo {lesson.id}"],
        )

    def _card(self, heading: str, lines: Sequence[str], buttons: tuple[Button, ...] = ()) -> Card:
        scores, lesson = self.scores, self.lesson
        facts = [
            ("Without the draft", f"{scores.before} of {counted(scores.total, 'case')} passed"),
            ("With the draft", f"{scores.after} of {counted(scores.total, 'case')} passed"),
            ("Its own case", f"{scores.own_before} without the draft, {scores.own_after} with it"),
            ("Got worse", self._names(scores.worse) or "none"),
            ("Used in", "this workspace's channels" if lesson.is_public else "this channel only"),
        ]
        verbatim = self.parts[0] if len(self.parts) == 1 else ""
        return Card(f"{heading} {visible(lesson.title)}", "\n".join(lines), tuple(facts), verbatim, buttons)

    def _names(self, cases: Sequence[str]) -> str:
        named = [visible(clip(name, _NAME_CHARACTERS)) for name in cases if name in self.nameable][:_NAMED]
        rest = len(cases) - len(named)
        return ", ".join([*named, *([counted(rest, "other case" if named else "case")] if rest else [])])

    def _warnings(self) -> list[str]:
        scores = self.scores
        return [
            f"⚠ {warning}"
            for warning, applies in (
                *((warning, True) for warning in self.warnings),
                (f"{counted(len(scores.worse), 'case')} got worse with the draft.", scores.worse),
                (
                    "Its case passes without the draft too, so it shows no gain.",
                    scores.own_before == "passed",
                ),
                ("Its case does not pass with the draft.", scores.own_after != "passed"),
                (
                    f"{counted(scores.errors, 'case')} could not be run, which the scores leave out.",
                    scores.errors,
                ),
            )
            if applies
        ]
