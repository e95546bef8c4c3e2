"""From people's keys to their names, and back."""

from collections.abc import Iterable, Sequence

from core.base.db import Database
from core.base.errors import RefusalError
from core.base.text import clip, printable
from core.ops.figures import store

_NAMES_OFFERED = 5


async def names(db: Database, people: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The name for each key, which is given after a workspace. One who has no stored request goes by their key."""
    wanted = sorted(set(people))
    found = {row["person"]: row["name"] for row in await db.rows(store.names(wanted)) if row["name"]}
    return {key: printable(found.get(key, key)) for _, key in wanted}


async def find(db: Database, workspaces: Sequence[str] | None, typed: str) -> str:
    """The key of the person whom a key, a platform's id, a name or a part of one stands for."""
    typed = typed.strip().removeprefix("@")
    if ":" in typed and " " not in typed:
        return typed
    wanted = typed.casefold()
    known = {row["person"]: row["name"] or "" for row in await db.rows(store.everyone(workspaces))}
    exact = [
        key for key, name in known.items() if wanted in (name.casefold(), key.partition(":")[2].casefold())
    ]
    found = exact or [key for key, name in known.items() if wanted in name.casefold()]
    if len(found) == 1:
        return str(found[0])
    shown = printable(clip(typed, 60))
    if not found:
        raise RefusalError(f"Nobody called {shown} has had a turn. Give a part of their name, or their id.")
    offered = ", ".join(printable(f"{known[key]} ({key})") for key in sorted(found)[:_NAMES_OFFERED])
    raise RefusalError(f"{len(found)} people match {shown}. Give a whole name or key, such as {offered}.")
