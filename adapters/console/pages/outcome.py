"""Starts an action, and shows what its command answered."""

import asyncio
import re
from dataclasses import dataclass

from aiohttp import web

from adapters.console.errors import NotFoundError
from adapters.console.visit import MAX_TEXT, Visit
from core.ops.console.actions import Actions, Outcome

_POLL_SECONDS = 0.1
_POLLS = 30
_REFRESH_SECONDS = 5


@dataclass(frozen=True)
class ActionPages:
    actions: Actions

    async def start(self, visit: Visit, form: dict[str, str]) -> web.Response:
        """Redirect to the outcome, so that a reload sends no form."""
        name, form_id, back = (form.pop(field, "") for field in ("action", "form", "back"))
        action_id = await self.actions.start(visit.viewer, name, form, form_id)
        location = visit.url(f"actions/{action_id}", back=back if len(back) <= MAX_TEXT else None)
        return web.Response(status=303, headers={"Location": location})

    async def outcome(self, visit: Visit) -> web.Response:
        for _ in range(_POLLS):
            if (outcome := await self._read(visit)).is_finished:
                break
            await asyncio.sleep(_POLL_SECONDS)
        back = visit.text("back")
        is_ours = re.fullmatch(rf"{re.escape(visit.root)}/[\w/-]*(\?\S*)?", back)
        response = await visit.render(
            "outcome.html",
            outcome=outcome,
            back=back if is_ours else visit.url(),
            case_url=visit.url(f"actions/{visit.request.match_info['id']}/case"),
        )
        if not outcome.is_finished:
            response.headers["Refresh"] = str(_REFRESH_SECONDS)
        return response

    async def case(self, visit: Visit) -> web.Response:
        if (case := (await self._read(visit)).case) is None:
            raise NotFoundError("That action saved no case.")
        return visit.download(case.file_name, case.text.encode(), "application/yaml")

    async def _read(self, visit: Visit) -> Outcome:
        if outcome := await self.actions.outcome(visit.viewer, visit.request.match_info["id"]):
            return outcome
        raise NotFoundError(
            "You started no such action, it has been erased, or you can no longer read its channel."
        )
