"""What a call's commands, code and queries do, in the few words that a grant can be given for."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from core.safety.danger import keys, statements
from core.safety.danger.findings import HOLE, Findings, TooMuchError
from core.safety.danger.keys import argv_of, noun_of
from core.safety.danger.shell import runs_other_commands
from core.safety.danger.subcommands import subcommand
from core.safety.danger.syntax import parse

EXACT = "exactly "
"""Begins the scope of a call that no narrower words describe. A digest of its arguments follows."""

_CODE_KEYS = frozenset({"code", "script", "javascript", "python", "function", "snippet", "playbook"})
_CODE_TOOLS = frozenset({"run", "exec", "execute", "eval", "evaluate", "python", "repl", "interpreter"})
_QUERY_KEYS = frozenset({"query", "queries", "statement", "statements", "cypher", "graphql", "q"})
_INPUT_KEYS = frozenset({"env", "environment", "stdin"})
_HARMLESS_REDIRECTS = re.compile(r"\s[12]?>\s*(&[12]|/dev/null)(?=\s|$)")
# Substitutions, redirects and assignments let any program do anything.
_BEYOND_WORDS = re.compile(r"[`$<>(){}]|(^|[;&|\n])\s*(\w+\+?=|(export|declare|local|unset|for|while)\b)")
_SINGLE_QUOTED = re.compile(r"""\\.|"(?:[^"\\]|\\.)*+"|('[^']*+')""", re.DOTALL)
_RUNS_OR_WRITES = re.compile(
    r"--?(exec|upload-pack|receive-pack|post-renderer|config-env|ext-diff|open-files)"
)
_CHANGING = (
    "add annotate apply create delete del destroy drain cordon edit flushall flushdb install kill label merge mv "
    "patch push put reboot remove replace reset restart rm scale set shutdown start stop taint terminate undo "
    "uninstall update upgrade hset hdel lpush rpush sadd srem zadd zrem expire unlink"
)
_CHANGING_QUERY = re.compile(
    r"^\s*+mutation\b[^{]{0,2000}\{"
    r"|\bdb\.[\w.]{1,200}\.(insert|update|delete|remove|replace|drop|rename|bulkWrite|findOneAnd)\w*\("
    r"|(?i:^\s*+(match|unwind)\b.{0,5000}?\)\s[^'\"]{0,5000}?\b(?<![.:])(delete|set|remove|merge|create)\s"
    r"|^\s*+(create|merge)\s*+\()",
    re.DOTALL,
)


@dataclass(frozen=True)
class Extent:
    scopes: tuple[str, ...] = ()
    """Such as `kubectl get` or `UPDATE`. Empty for a call that holds no command, code or query."""
    changes: bool = False
    """Whether it holds a statement that is known to change something."""


def extent(tool_name: str, arguments: Mapping[str, Any], *, contained: bool = False) -> Extent:
    """Read a call. This blocks. Code that is `contained` in the sandbox is told apart only by its language."""
    tool = keys.words_of(tool_name)
    try:
        parts = list(_parts(tool, arguments, Findings(), contained))
    except TooMuchError:
        parts = [Extent((EXACT,), changes=True)]
    scopes = tuple(dict.fromkeys(scope for part in parts for scope in part.scopes))
    if EXACT in scopes or (
        scopes and any(noun_of(key) in _INPUT_KEYS and arguments[key] for key in arguments)
    ):
        digest = hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()
        scopes = (f"{EXACT}{digest[:32]}",)
    return Extent(scopes, any(part.changes for part in parts))


def _parts(tool: list[str], data: Mapping[str, Any], findings: Findings, contained: bool) -> Iterator[Extent]:
    values = dict(data)
    if line := _take_command_line(tool, values):
        yield _command(line, findings)
    for key, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Mapping):
                yield from _parts(tool, item, findings, contained)
            elif not isinstance(item, str) or not item.strip():
                continue
            elif keys.holds_sql(tool, key) or noun_of(key) in _QUERY_KEYS:
                findings.spend(characters=len(item))
                yield _query(item, is_sql=keys.holds_sql(tool, key))
            elif keys.holds_command(tool, key):
                yield _command(item, findings)
            elif noun_of(key) in _CODE_KEYS and (
                not _CODE_TOOLS.isdisjoint(tool) or re.search(r"[\s(]", item)
            ):
                yield Extent((f"{values.get('language', 'python')} code" if contained else EXACT,))


def _take_command_line(tool: list[str], values: dict[str, Any]) -> str:
    """Remove a program and its arguments from `values`, and return them as one line of shell."""

    def words(key: str) -> bool:
        is_list = argv_of(values[key]) and noun_of(key) not in ("commands", "cmds")
        return bool(is_list or (isinstance(values[key], str) and values[key].strip()))

    program = [key for key in values if noun_of(key) in keys.PROGRAM_KEYS and words(key)][:1]
    named = [word for word in tool if word in keys.PROGRAM_TOOLS]
    takes_words = program or tool[-1:] == named[-1:] or any(keys.holds_command(tool, key) for key in values)
    if not takes_words or any(keys.holds_sql(tool, key) for key in program):
        return ""
    rest = [key for key in values if key not in program and noun_of(key) in keys.ARGUMENT_KEYS and words(key)]
    parts = [values.pop(key) for key in (*program, *rest)]
    line = " ".join(part if isinstance(part, str) else shlex.join(argv_of(part) or ()) for part in parts)
    return f"{named[-1]} {line}" if line and named and line.split()[0] != named[-1] else line


def _command(line: str, findings: Findings) -> Extent:
    if (as_query := _query(line, is_sql=False)).scopes:
        return Extent((EXACT,), as_query.changes)
    script = parse(line, findings)
    unquoted = _SINGLE_QUOTED.sub(lambda match: "''" if match[1] else match[0], line)
    is_plain = not script.broken and not _BEYOND_WORDS.search(_HARMLESS_REDIRECTS.sub("", unquoted))
    scopes, changes = [], False
    for program, *words in filter(None, (command.words for command in script.commands)):
        chosen = subcommand(program, words)
        does_more = runs_other_commands(program, words) or any(map(_RUNS_OR_WRITES.match, words))
        scope = shlex.join([program, *(chosen or ())])
        scopes.append(
            scope if is_plain and chosen is not None and not does_more and HOLE not in scope else EXACT
        )
        verbs = {word.lower().partition("-")[0] for word in (program, *(words if chosen is None else chosen))}
        changes |= not verbs.isdisjoint(_CHANGING.split())
        changes |= does_more and any(_query(word, is_sql=False).changes for word in words)
    return Extent(tuple(scopes or [EXACT]), changes)


def _query(text: str, *, is_sql: bool) -> Extent:
    if _CHANGING_QUERY.search(text):
        return Extent((EXACT,), changes=True)
    kinds = statements.kinds(text, is_sql=is_sql)
    scopes = tuple(EXACT if kind in statements.OPEN_ENDED else kind for kind in kinds)
    return Extent(scopes, changes=any(kind not in statements.READING for kind in kinds))
