"""The cards that wait for a person, the grants that spare such cards, and the locks that hold runs back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from core.automation.workflows import lock_store
from core.automation.workflows.lock_commands import fixed_names
from core.automation.workflows.progress import WORKFLOW
from core.base.db import Row
from core.base.records import load
from core.base.text import clip
from core.chat import Card, Chat
from core.chat.reach_store import Reach
from core.delegation.plans.tracking import PLAN
from core.learning.lesson import LEARN
from core.ops.dashboard import waiting_store
from core.ops.listings.places import Places
from core.ops.viewer import Viewer
from core.safety.approvals import store as approvals
from core.safety.approvals.approval import covered
from core.workspaces import Workspace

_DETAIL_CHARACTERS = 300


@dataclass(frozen=True)
class WaitingCard:
    """Without a `place`, the viewer may not read it, and it has no words."""

    run_id: int
    kind: str
    is_for_workflow: bool
    workspace: str
    requester: str
    deciders: Sequence[str]
    """The people and groups whom it pinged. With none, it is for the admins."""
    since: datetime
    until: datetime | None
    place: str | None = None
    title: str = ""
    detail: str = ""
    votes: str = ""
    """Such as "1 of 2", where it takes more than a press."""
    link: str | None = None


async def waiting_cards(
    viewer: Viewer, chat: Chat, workspaces: Sequence[str], kinds: Collection[str], limit: int, skip: int
) -> tuple[list[WaitingCard], int]:
    """Some of the cards, those that have waited longest first, and how many there are."""
    rows = await viewer.db.rows(waiting_store.cards(workspaces, kinds, limit, skip=skip))
    places = await Places.among(viewer, (row["audience"] for row in rows))
    return [_waiting_card(row, places, chat) for row in rows], rows[0]["total"] if rows else 0


def _waiting_card(row: Row, places: Places, chat: Chat) -> WaitingCard:
    card, since = load(Card, row["content"]), row["revised_at"] or row["created_at"]
    closes = next((moment for label, moment in card.times if label in ("Expires", "Closes")), row["due_at"])
    about = row["id"], row["kind"], WORKFLOW in row["above"], row["workspace"]
    figures = *about, row["requester"], card.notify, since, closes
    if row["audience"] not in places:
        return WaitingCard(*figures)
    return WaitingCard(
        *figures,
        place=places.name(row["audience"]),
        title=card.title,
        detail=clip(_detail(row, card), _DETAIL_CHARACTERS),
        votes=dict(card.facts).get("Approvals", ""),
        link=places.link(chat, row["audience"], row["conversation"], row["receipt"]),
    )


def _detail(row: Row, card: Card) -> str:
    """A plan's card does not say what it is for, and a lesson's begins with a diff that adds nothing to its title."""
    if row["kind"] == PLAN:
        return str(row["input"]["text"])
    return "" if row["kind"] == LEARN else card.verbatim or card.text


@dataclass(frozen=True)
class Grant:
    id: str
    workspace: str
    tool: str
    scope: str | None
    """The commands that it is limited to. Empty for the whole tool, and None if the viewer may not read them."""
    holder: str
    """Whom it serves, in one thread. Empty if it serves everyone."""
    granted_by: str
    """Empty once they have been forgotten."""
    at: datetime
    place: str | None
    link: str | None


async def grants(viewer: Viewer, chat: Chat, workspaces: Sequence[str], limit: int, skip: int) -> list[Grant]:
    rows = await viewer.db.rows(approvals.grants(Reach(workspaces), limit, skip=skip))
    places = await Places.among(viewer, (row["audience"] for row in rows))
    found = []
    for row in rows:
        (tool, _, scope), audience = row["tool"].partition(" "), row["audience"]
        shown = "" if scope in ("", "*") else covered([scope]) if audience in places else None
        link = places.link(chat, audience, row["conversation"]) if row["conversation"] else None
        given = row["requester"], row["granted_by"], row["at"], places.name(audience), link
        found.append(Grant(row["id"], row["workspace"], tool, shown, *given))
    return found


@dataclass(frozen=True)
class LockClaim:
    """A freeze, or a run in a lock's queue. Without a `place`, it has no words."""

    person: str
    since: datetime
    run_id: int | None
    is_holder: bool
    place: str | None
    about: str
    """A freeze's reason, or a run's workflow."""
    link: str | None


@dataclass
class Lock:
    workspace: str
    name: str | None = None
    """None if it may hold what someone typed where the viewer cannot read."""
    freeze: LockClaim | None = None
    queue: list[LockClaim] = field(default_factory=list)


async def locks(viewer: Viewer, chat: Chat, workspaces: Sequence[Workspace]) -> list[Lock]:
    """The locks that are held, awaited or frozen."""
    reach = Reach([workspace.name for workspace in workspaces])
    freezes, queued = await viewer.db.batch(lock_store.freezes(reach, None), lock_store.queued(reach, None))
    places = await Places.among(viewer, (row["audience"] for row in [*freezes, *queued]))
    fixed = {workspace.name: fixed_names(workspace) for workspace in workspaces}
    found: dict[tuple[str, str], Lock] = {}
    # By age, since the order of the names would tell something of those that are withheld.
    for row in sorted([*freezes, *queued], key=lambda row: row["created_at"]):
        workspace, name, audience = row["workspace"], row["name"], row["audience"]
        lock = found.setdefault((workspace, name), Lock(workspace))
        if audience in places or name in fixed[workspace]:
            lock.name = name
    for row in freezes:
        found[row["workspace"], row["name"]].freeze = _claim(row, row["reason"], places, chat)
    for row in queued:
        found[row["workspace"], row["name"]].queue.append(_claim(row, row["workflow"] or "", places, chat))
    return list(found.values())


def _claim(row: Row, about: str, places: Places, chat: Chat) -> LockClaim:
    audience = row["audience"]
    return LockClaim(
        row["requester"],
        row["created_at"],
        row.get("run_id"),
        row.get("held", False),
        places.name(audience),
        about if audience in places else "",
        places.link(chat, audience, row["conversation"]),
    )
