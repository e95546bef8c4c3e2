"""Tells what SQL of any dialect does. Only comments and quoting need to be understood for that."""

import re
from collections.abc import Iterator

_OBJECTS = (
    "table|database|schema|index|view|materialized|user|role|function|procedure|routine|trigger|sequence|type"
    "|extension|owned|policy|domain|keyspace|tablespace|publication|subscription|server|event|rule|aggregate"
    "|foreign|temporary|external|dictionary|collection|measurement|warehouse|stage|catalog|login|partition"
)
_NAME = r"[\w.$\[\]{}%\ue000-]++"
_START = r"(?:^|;|\b(?:begin|then|else|loop)\b)[ \t]*+"
_ENDS = (
    r"(?:[ \t]*+(?:[;,(]|$)|\s++(?:cascade|restrict|purge|sync|with|restart|continue"
    r"|on\s++\S++[ \t]*+(?:;|$)|on\s++cluster)\b)"
)
# For text that may be prose, a whole statement must be there.
_STATEMENTS = {
    "DROP": (
        rf"{_START}(?:drop\s++(?:{_OBJECTS})\s++(?:(?:table|view|by|concurrently)\s++)?(?:if\s++exists\b|{_NAME}{_ENDS})"
        rf"|alter\s++(?:{_OBJECTS})\s[^;]{{0,2000}}?\bdrop\b)"
    ),
    "TRUNCATE": rf"{_START}truncate\s++(?:table\s++)?(?:only\s++|if\s++exists\s++)?(?!-){_NAME}{_ENDS}",
}
_NO_WHERE = r"(?![^;]{0,20000}?\bwhere\b)"
_EVERY_ROW = {
    "a DELETE of every row": rf"{_START}delete\s++from\s++{_NAME}\s*+(?:;|\Z|returning\b)",
    "an UPDATE of every row": rf"{_START}update\s++{_NAME}\s++set\s++{_NAME}\s*+={_NO_WHERE}",
}
_STATEMENTS |= _EVERY_ROW
_KEYWORDS = {"DROP": r"(?<![\w.])drop\b", "TRUNCATE": r"(?<![\w.])truncate\b(?!\s*+\()"} | _EVERY_ROW

READING = ("SELECT", "SHOW", "EXPLAIN", "DESCRIBE", "DESC", "VALUES", "TABLE", "PRAGMA", "USE")
OPEN_ENDED = ("DO", "EXEC", "EXECUTE", "CALL", "PREPARE", "COPY", "OTHER")
"""The kinds of statement that may do anything."""
_FRAMING = ("BEGIN", "START", "COMMIT", "ROLLBACK", "END")
_ROW_CHANGES = (
    rf"(?<![\w.])(?:(insert|merge|replace|upsert)\s++(?:\w++\s++){{0,2}}?into\b|(delete)\s++(?:{_NAME}\s++)?from\b"
    rf"|(update)\s++(?:{_NAME}\s++){{1,4}}?set\b)"
)
# What makes a statement that begins like a read do more.
_SIDE_EFFECTS = (
    r"^\s*+(?:select|with)\b(?!.*\b(?:insert|merge)\b).*?\binto\b|^\s*+pragma\b[^=]*+="
    r"|^\s*+explain\b.{0,100}?\b(?:create|execute)\b"
    r"|\b(?:pg_(?:terminate|cancel|drop|create|reload|promote|switch|stat_reset)\w*+|set_config|setval|nextval"
    r"|dblink\w*+|lo_(?:unlink|import|export))\s*+\("
)
_MORE = r"(?:where|using|returning|limit|order)\b"
# How a statement begins, as opposed to words to search for.
_LOOKS_LIKE_SQL = (
    rf"(?:^|;)[\s(]*+(?:select\s[^;]{{0,5000}}?\bfrom\s|select\s++(?:\d|[\w.]++\s*+\()"
    rf"|with\s++(?:recursive\s++)?{_NAME}[^;]{{0,500}}?\bas\b[\w\s]{{0,30}}\("
    rf"|(?:explain\b[\w\s(),]{{0,60}}?)?(?:(?:insert|merge|replace|upsert)\s++(?:\w++\s++){{0,2}}?into\s++{_NAME}"
    rf"\s*+(?:\(|(?:values|select|default|using|set|as)\b)"
    rf"|delete\s++(?:{_NAME}\s++)?from\s++(?:only\s++)?{_NAME}\s*+(?:;|\Z|(?:as\s++)?(?:{_NAME}\s++)?{_MORE}|{_MORE})"
    rf"|update\s++(?:{_NAME}\s++){{1,4}}?set\s++\(?{_NAME}\s*+[=,])"
    rf"|(?:create|alter)\s++(?:(?:or\s++replace|unique|temp\w*+)\s++)*+(?:{_OBJECTS})\s++(?:if\s|concurrently\s|{_NAME}"
    rf"\s*+(?:[;(]|\Z|(?:as|on|with|add|drop|alter|rename|set|owner|password|superuser|identified)\b))"
    rf"|(?:grant|revoke)\s++(?:all|select|insert|update|delete|usage|execute)\b[^;]{{0,500}}?\bon\b"
    rf"|call\s++{_NAME}\s*+\(|copy\s++{_NAME}\s++(?:from|to)\s++(?:_|program|stdin)|do\s++_|vacuum\s++full\b)"
)

# Dialects disagree on where a comment or a string ends, so each reading is tried.
_POSTGRES = r"--|/\*|(?<![\w$])\$(?:[A-Za-z_]\w{0,62})?\$|\b[eE]'|['\"]"
_MYSQL = r"--(?=\s)|\#|/\*(?!M?!)|['\"`]"
_OTHERS = r"--|/\*|['\"`]"
_RUNS_STRINGS = r"(?:^|;|\bbegin\b)\s*+(?:do|exec|execute|prepare|call)\b|\b(?:execute|dblink\w*)\b|\\gexec"


def destructive(text: str, *, is_sql: bool, depth: int = 3) -> list[str]:
    """Find destructive statements.

    `is_sql` says that the text is known to be SQL, and `depth` how many quotings to open.
    """
    if not re.search("drop|truncate|delete|update", text.lower()):
        return []
    found = set()
    for dialect in _POSTGRES, _MYSQL, _OTHERS:
        pieces = list(_pieces(text, dialect))
        bare = _bare(pieces)
        patterns = _KEYWORDS if is_sql and dialect == _POSTGRES else _STATEMENTS
        found |= {name for name, pattern in patterns.items() if re.search(pattern, bare, re.I | re.M)}
        if depth and dialect == _POSTGRES and re.search(_RUNS_STRINGS, bare, re.I):
            for _, quoted in pieces:
                found.update(destructive(quoted, is_sql=is_sql, depth=depth - 1))
    return sorted(found)


def kinds(text: str, *, is_sql: bool) -> list[str]:
    """The kinds of statement in a text, such as `SELECT` or `CREATE INDEX`. Empty if it is no SQL."""
    readings = [_bare(list(_pieces(text, dialect))) for dialect in (_POSTGRES, _MYSQL, _OTHERS)]
    if not is_sql and not any(re.search(_LOOKS_LIKE_SQL, bare, re.I) for bare in readings):
        return destructive(text, is_sql=False)
    first = [kind for part in readings[0].split(";") for kind in _kinds_of(part)]
    # Another dialect takes comments for words, so only what reads as a whole statement there counts.
    hidden = [
        kind
        for bare in readings[1:]
        for part in bare.split(";")
        if re.match(_LOOKS_LIKE_SQL, part, re.I)
        for kind in _kinds_of(part)
    ]
    return list(dict.fromkeys([*first, *hidden]))


def _kinds_of(statement: str) -> list[str]:
    words = re.findall(r"\w++", statement[:500].upper())
    if not words or (words[0] in _FRAMING and len(words) <= 4 and "FROM" not in words):
        return []
    changes = ["".join(found).upper() for found in re.findall(_ROW_CHANGES, statement, re.I)]
    if re.search(_SIDE_EFFECTS, statement, re.I | re.S):
        return ["OTHER"]
    if words[0] in ("WITH", *READING):
        return changes or ["SELECT" if words[0] == "WITH" else words[0]]
    if words[0] in ("CREATE", "ALTER", "DROP"):
        what = next((word for word in words[1:6] if re.fullmatch(_OBJECTS, word, re.I)), None)
        return [f"{words[0]} {what}" if what else "OTHER"]
    return [words[0], *changes]


def _bare(pieces: list[tuple[str, str]]) -> str:
    """The text without its comments, and with `_` for whatever it quotes."""
    return re.sub(r"/\*M?!\d*|\*/|[\ufeff\r]", " ", "".join(shown for shown, _ in pieces))


def _pieces(text: str, dialect: str) -> Iterator[tuple[str, str]]:
    """Yield each stretch as the keyword search should see it, with what it quotes."""
    opening, done = re.compile(dialect), 0
    while match := opening.search(text, done):
        yield text[done : match.start()], ""
        mark = match[0]
        done = _end(text, match.end(), mark, dialect)
        if done < 0:
            # An apostrophe in prose, or broken SQL: it hides nothing.
            yield text[match.start() :], ""
            return
        if mark in ("--", "#", "/*"):
            yield " ", ""
        else:
            closing = len(mark) if mark[0] == "$" else 1
            yield (
                ("_" if text[match.start() - 1 : match.start()] == "." else " _"),
                text[match.end() : done - closing].replace("''", "'"),
            )
    yield text[done:], ""


def _end(text: str, start: int, mark: str, dialect: str) -> int:
    if mark == "/*":
        depth = 1
        for match in re.compile(r"/\*|\*/" if dialect == _POSTGRES else r"\*/").finditer(text, start):
            depth += 1 if match[0] == "/*" else -1
            if not depth:
                return match.end()
        return -1
    if mark in ("--", "#"):
        rest = r"[^\r\n]*+"
    elif mark[0] == "$":
        rest = f".*?{re.escape(mark)}"
    elif mark[0] in "eE" or (dialect == _MYSQL and mark != "`"):
        rest = rf"(?:[^{mark[-1]}\\]|\\.|{mark[-1] * 2})*+{mark[-1]}"
    else:
        rest = f"(?:[^{mark}]|{mark * 2})*+{mark}"
    closed = re.compile(rest, re.DOTALL).match(text, start)
    return closed.end() if closed else -1
