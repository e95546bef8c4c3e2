"""The agents with their prompts, tools and evals, the health of servers and triggers, and mistakes in the files."""

from aiohttp import web

from adapters.console.errors import NotFoundError
from adapters.console.page import Page
from adapters.console.visit import Visit
from core.base.db import DatabaseDownError
from core.base.errors import UnavailableError
from core.evals import store as eval_store
from core.ops.listings import memory
from core.ops.listings.agents import WorkspaceState, ask_worker
from core.ops.listings.places import Readable
from core.ops.listings.triggers import trigger_health
from core.ops.mistakes import mistakes_for

_EVALS_SHOWN = 5


async def agents(visit: Visit) -> web.Response:
    viewer, services, names = visit.viewer, visit.services, visit.workspace_names()
    workspaces = visit.workspaces()
    states, failure = await _states(visit, names)
    evals = await visit.db.batch(
        *(eval_store.latest(w.name, [a.name for a in w.agents], 1) for w in workspaces)
    )
    only = names[0] if visit.text("workspace") else None
    return await visit.render(
        "agents.html",
        workspaces=workspaces,
        states=states,
        failure=failure,
        evals={(name, row["agent"]): row for name, rows in zip(names, evals, strict=True) for row in rows},
        triggers=await trigger_health(viewer, services.chat, workspaces),
        mistakes=await mistakes_for(viewer, services.chat, services.registry, only),
    )


async def agent(visit: Visit) -> web.Response:
    workspace = visit.workspaces()[0]
    if (chosen := workspace.agents.get(visit.text("name"))) is None:
        raise NotFoundError(f"{workspace.name} has no agent of that name. The Agents page lists them.")
    states, failure = await _states(visit, [workspace.name], chosen.name)
    readable = await Readable.of(visit.viewer, [workspace.name])
    learned = await memory.lessons(visit.db, readable.reach, [workspace])
    redact = visit.services.chat.redactor.redact
    return await visit.render(
        "agent.html",
        workspace=workspace,
        agent=chosen,
        prompt=redact(f"{chosen.system_prompt}\n\n{chosen.length_guidance}".strip()),
        state=states.get(workspace.name),
        failure=failure,
        learned=[lesson for lesson, status in learned if lesson.skill and status == "in use"],
        evals=await visit.db.rows(eval_store.latest(workspace.name, [chosen.name], _EVALS_SHOWN)),
    )


async def _states(
    visit: Visit, workspaces: list[str], detailed: str | None = None
) -> tuple[dict[str, WorkspaceState], str]:
    """What a worker says, or why none does. The rest of the page needs none."""
    services = visit.services
    try:
        return await ask_worker(visit.viewer, services.chat, services.inquirer, workspaces, detailed), ""
    except DatabaseDownError:
        raise
    except UnavailableError as error:
        return {}, str(error)


PAGE = Page("Agents", {"agents": agents, "agents/one": agent})
