"""From people's keys to their names, and back."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from core.base.db import Database
from core.base.errors import RefusalError
from core.base.text import clip, printable
from core.ops.figures import store

_NAMES_OFFERED = 5
_MENTION = re.compile(r"<@!?(\w+)(?:\|.*)?>")


async def names(db: Database, people: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map keys to names, given pairs of workspace and key. Someone with no stored request goes by their key."""
    wanted = sorted(set(people))
    found = {row["person"]: row["name"] for row in await db.rows(store.names(wanted)) if row["name"]}
    return {key: printable(found.get(key, key)) for _, key in wanted}


async def find(
    db: Database, workspaces: Sequence[str] | None, typed: str, others: Mapping[str, str] | None = None
) -> str:
    """The key of the person whom a key, a platform's id, a mention, a name or a part of one stands for.

    It knows those who have had a turn, and the `others`, whose names are given by key.
    """
    typed = printable(typed).strip()
    typed = mention[1] if (mention := _MENTION.fullmatch(typed)) else typed.removeprefix("@")
    if is_key(typed):
        platform, _, own = typed.partition(":")
        return f"{platform.lower()}:{own.upper() if platform.lower() == 'slack' else own}"
    if not (wanted := _folded(typed)):
        raise RefusalError("Give a part of the person's name, or their id.")
    known = {row["person"]: row["name"] or "" for row in await db.rows(store.everyone(workspaces))}
    known |= {key: name for key, name in (others or {}).items() if not known.get(key)}
    exact = [key for key, name in known.items() if wanted in (_folded(name), _folded(key.partition(":")[2]))]
    found = exact or [key for key, name in known.items() if wanted in _folded(name)]
    if len(found) == 1:
        return str(found[0])
    shown = printable(clip(typed, 60))
    if not found:
        raise RefusalError(f"Nobody called {shown} is known here. Give a part of their name, or their id.")
    offered = ", ".join(printable(f"{known[key]} ({key})") for key in sorted(found)[:_NAMES_OFFERED])
    raise RefusalError(f"{len(found)} people match {shown}. Give a whole name or key, such as {offered}.")


def is_key(typed: str) -> bool:
    return ":" in typed and " " not in typed


def _folded(name: str) -> str:
    """Without letter case and accents, which people leave out when they search."""
    letters = unicodedata.normalize("NFKD", printable(name)).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
