"""Reads the labelled lines of a model's reply, in the shapes that models give them."""

import re
from collections.abc import Sequence

_LABEL = (
    r"^[ \t>#-]*(?:[0-9][.)] +|\* +)?(?P<bold>\*\*|__)?(?P<label>{})"
    r"(?P<end>(?:\*\*|__)?[ \t]*[:：](?(bold)(?:\*\*|__)?)|(?:\*\*|__)?[ \t]*$)"
)
_FENCE = re.compile(r"^[ \t]*(`{3,})(\w*)[ \t]*$", re.MULTILINE)


def read_fields(reply: str, labels: Sequence[str]) -> dict[str, str]:
    """Split a reply at its labels, which may be bold, headings, in a list, or all in a fence between remarks."""
    pattern = re.compile(_LABEL.format("|".join(labels)), re.MULTILINE | re.IGNORECASE)
    reply = re.sub(r"\r\n?", "\n", reply)
    if not (first := pattern.search(reply)):
        return {}
    if len(_FENCE.findall(reply, 0, first.start())) % 2:
        closing = [fence for fence in _FENCE.finditer(reply, first.start()) if not fence[2]]
        reply = reply[: closing[-1].start()] if closing else reply
    reply = reply[first.start() :]
    best: dict[str, re.Match[str]] = {}
    for found in pattern.finditer(reply):
        label, is_code = found["label"].upper(), len(_FENCE.findall(reply, 0, found.start())) % 2
        # A step that begins with "Check:" is part of the text, if the label itself comes later.
        is_better = label not in best or (found["label"].isupper() and not best[label]["label"].isupper())
        if is_better and (found["label"].isupper() or not is_code):
            best[label] = found
    marks = sorted(best.values(), key=lambda found: found.start())
    ends = [*(found.start() for found in marks[1:]), len(reply)]
    return {
        found["label"].upper(): _value(found, reply[found.end() : end])
        for found, end in zip(marks, ends, strict=True)
    }


def _value(label: re.Match[str], text: str) -> str:
    """Without a rule below it, and without the end of a bold line that began before its label."""
    if label["bold"] and label["bold"] not in label["end"]:
        text = text.replace(label["bold"], "", 1)
    return re.sub(r"\n(?:-{3,}|\*{3,})\Z", "", text.strip()).strip()
