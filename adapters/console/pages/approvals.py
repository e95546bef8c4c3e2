"""What waits for a person, and the grants and locks. Deciding stays in the chat."""

from aiohttp import web

from adapters.console.page import Page
from adapters.console.paging import Paging
from adapters.console.visit import Visit
from core.coding.review.kind import REVIEW
from core.learning.lesson import LEARN
from core.ops.listings import people, waiting

_KINDS = {
    "approval": "Approval",
    "question": "Question",
    "plan": "Plan",
    LEARN: "Lesson",
    "password": "Password",
    REVIEW: "Code review",
}


async def approvals(visit: Visit) -> web.Response:
    viewer, chat, names = visit.viewer, visit.services.chat, visit.workspace_names()
    of_cards, of_grants = Paging.of(visit), Paging.of(visit, "grants")
    kinds = {*visit.services.registry.asking_kinds, REVIEW}
    cards, total = await waiting.waiting_cards(viewer, chat, names, kinds, of_cards.limit, of_cards.skip)
    grants = await waiting.grants(viewer, chat, names, of_grants.limit, of_grants.skip)
    locks = await waiting.locks(viewer, chat, visit.workspaces())
    named = [
        *((card.workspace, key) for card in cards for key in (card.requester, *card.deciders)),
        *((grant.workspace, key) for grant in grants for key in (grant.holder, grant.granted_by) if key),
        *((lock.workspace, claim.person) for lock in locks for claim in (lock.freeze, *lock.queue) if claim),
    ]
    return await visit.render(
        "approvals.html",
        cards=of_cards.cut(cards),
        total=total,
        kinds=_KINDS,
        grants=of_grants.cut(grants),
        locks=locks,
        names=await people.names(viewer, chat, named),
    )


PAGE = Page("Approvals", {"approvals": approvals})
