"""Writes a case as the YAML that a person would write."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import yaml

from core.evals.case import ASKER, Case

_WIDTH = 110
_ORDER = ("description", "channel", "mentioned", "earlier", "message", "files", "tools", "expect")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Lines stand as a block. YAML would read a rarer line break back as another, unless it is escaped."""
    style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
    if re.fullmatch(r"-?[0-9.]+e[-+]?[0-9]+", text, re.IGNORECASE):
        # PyYAML takes this for text, and our reader for a number.
        style = "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def as_yaml(case: Case, comments: Sequence[str] = ()) -> str:
    """Write a case, below a comment with these paragraphs."""
    keys = case.model_dump(mode="json", exclude_defaults=True)
    keys = {key: keys[key] for key in (*_ORDER, *keys) if key in keys}
    for place, said in enumerate(keys.get("earlier", ())):
        text = said.pop("text")
        keys["earlier"][place] = {"speaker": ASKER, **said, "text": text}
    for tool, results in keys.get("tools", {}).items():
        if len(results) == 1 and results[0].keys() == {"result"}:
            keys["tools"][tool] = results[0]["result"]
    for key in keys["expect"].keys() & {"answer_has", "summary_has", "facts_have"}:
        keys["expect"][key] = [one[0] if len(one) == 1 else one for one in keys["expect"][key]]
    printable = ("".join(sign if sign.isprintable() else " " for sign in comment) for comment in comments)
    lines = [f"# {line}\n" for comment in printable for line in textwrap.wrap(comment, _WIDTH)]
    return "".join(lines) + yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_WIDTH)
