"""What the agents know, from where and since when, and what a question would recall."""

from aiohttp import web

from adapters.console.page import Page
from adapters.console.paging import Paging
from adapters.console.visit import Visit
from core.base.db import DatabaseDownError
from core.base.db.store import PLAN_AFRESH
from core.base.errors import UnavailableError
from core.memory import fact_store, note_store
from core.memory.knowledge import store as document_store
from core.ops.listings import memory, people
from core.ops.listings.places import Readable
from core.ops.listings.recall import would_recall


async def documents(visit: Visit) -> web.Response:
    readable, paging = await Readable.of(visit.viewer, visit.workspace_names()), Paging.of(visit)
    origins = [
        origin
        for one in visit.workspaces()
        for origin in await memory.origins(visit.db, visit.services.chat, one)
    ]
    listing = document_store.visible(
        readable.reach, paging.limit, source=visit.text("source"), search=visit.text("q"), skip=paging.skip
    )
    rows = await visit.db.rows(PLAN_AFRESH, listing)
    return await visit.render(
        "knowledge/documents.html", origins=origins, documents=paging.cut(rows), places=readable.places
    )


async def facts(visit: Visit) -> web.Response:
    readable, paging = await Readable.of(visit.viewer, visit.workspace_names()), Paging.of(visit)
    listing = fact_store.visible(readable.reach, paging.limit, search=visit.text("q"), skip=paging.skip)
    _, rows, [total] = await visit.db.batch(PLAN_AFRESH, listing, fact_store.count(readable.reach))
    return await visit.render(
        "knowledge/facts.html", facts=paging.cut(rows), total=total["count"], places=readable.places
    )


async def notes(visit: Visit) -> web.Response:
    readable, paging = await Readable.of(visit.viewer, visit.workspace_names()), Paging.of(visit)
    listing = note_store.listed(readable.reach, paging.limit, visit.text("q"), paging.skip)
    rows = await visit.db.rows(PLAN_AFRESH, listing)
    names = await people.names(
        visit.viewer, visit.services.chat, ((r["workspace"], r["requester"]) for r in rows)
    )
    return await visit.render(
        "knowledge/notes.html", notes=paging.cut(rows), names=names, places=readable.places
    )


async def lessons(visit: Visit) -> web.Response:
    readable, paging = await Readable.of(visit.viewer, visit.workspace_names()), Paging.of(visit)
    words = visit.text("q").casefold().split()
    found = [
        (lesson, status)
        for lesson, status in await memory.lessons(visit.db, readable.reach, visit.workspaces())
        if all(word in f"{lesson.name} {lesson.text}".casefold() for word in words)
    ]
    return await visit.render(
        "knowledge/lessons.html", lessons=paging.cut(found[paging.skip :]), places=readable.places
    )


async def recall(visit: Visit) -> web.Response:
    services, readable = visit.services, await Readable.of(visit.viewer, visit.viewer.workspace_names)
    channels = {f"{name} {key}": f"{readable.places.name(key)} ({name})" for name, key in readable.served}
    recalled, failure = None, ""
    if question := visit.text("q"):
        workspace, _, channel = visit.text("in").partition(" ")
        try:
            recalled = await would_recall(
                visit.viewer, services.chat, services.inquirer, readable, (workspace, channel), question
            )
        except DatabaseDownError:
            raise
        except UnavailableError as error:
            failure = str(error)
    return await visit.render("knowledge/recall.html", channels=channels, recalled=recalled, failure=failure)


PAGE = Page(
    "Knowledge",
    {
        "knowledge": documents,
        "knowledge/facts": facts,
        "knowledge/notes": notes,
        "knowledge/lessons": lessons,
        "knowledge/recall": recall,
    },
)
