"""The console's routes: signing in and out, the pages, and the actions."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web

from adapters.console import guards, rendering
from adapters.console.errors import NotFoundError, PageError
from adapters.console.page import Handler, Page, Services
from adapters.console.pages import PAGES, account
from adapters.console.pages.outcome import ActionPages
from adapters.console.visit import Visit
from core.base.db import DatabaseDownError
from core.base.errors import RefusalError, WatchbillError
from core.chat import Inbox
from core.ops.console.actions import Actions
from core.ops.console.address import PATH, Address
from core.ops.console.sign_ins import SIGN_IN_LASTS, SignIn, SignIns
from core.ops.viewer import PLATFORM_SECONDS, Viewer

log = logging.getLogger(__name__)

COOKIE = "watchbill_console"
PAGES_AT_ONCE = 4
"""The database's connections are shared with the chat, which must not wait for the console."""
_GET_A_LINK = "Write `/console` to the bot in Slack or Discord, or run `watchbill console`, for a new link."

Route = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Console:
    def __init__(self, services: Services, inbox: Inbox, address: Address) -> None:
        self._services = services
        self._address = address
        self._sign_ins = SignIns(services.db, services.chat, services.audit)
        self._actions = ActionPages(Actions(services.chat, inbox, services.audit))
        self._requests = guards.RateLimit(guards.REQUESTS_PER_MINUTE, "requests")
        self._presses = guards.RateLimit(guards.ACTIONS_PER_MINUTE, "actions")
        self._pages_at_once = asyncio.Semaphore(PAGES_AT_ONCE)
        # Anyone can make us look up a token, so all of them together get one connection.
        self._looking_up = asyncio.Lock()

    @property
    def routes(self) -> list[web.RouteDef]:
        pages = [
            ("GET", f"/{path}", partial(self._show, page, handler))
            for page in (*PAGES, account.PAGE)
            for path, handler in page.routes.items()
        ]
        routes: list[tuple[str, str, Route]] = [
            *pages,
            ("GET", "", self._home),
            ("GET", "/static/{name}", self._asset),
            ("GET", "/sign-in/{token}", self._offer_sign_in),
            ("POST", "/sign-in/{token}", self._sign_in),
            ("POST", "/sign-out", self._sign_out),
            ("POST", "/actions", self._act),
            ("GET", "/actions/{id}", partial(self._show, None, self._actions.outcome)),
            ("GET", "/actions/{id}/case", partial(self._show, None, self._actions.case)),
            ("*", "/{rest:.*}", partial(self._show, None, _not_found)),
        ]
        return [web.route(method, PATH + path, self._guarded(route)) for method, path, route in routes]

    def _guarded(self, route: Route) -> Route:
        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                response = await route(request)
            except Exception as error:
                # Half a download cannot be followed by a page.
                if request.writer.output_size:
                    raise
                response = await self._explain(request, _as_page_error(error))
            if not response.prepared:
                for name, value in guards.HEADERS.items():
                    response.headers.setdefault(name, value)
            return response

        return handle

    async def _explain(self, request: web.Request, error: PageError) -> web.Response:
        visit = request.get(_VISIT)
        values = {"title": error.title, "advice": str(error), "status": error.status}
        response = await (
            visit.render("error.html", **values) if visit else self._render("error.html", **values)
        )
        response.set_status(error.status)
        return response

    async def _render(self, template: str, **values: object) -> web.Response:
        return await rendering.page(template, self._address.path, **values)

    async def _show(self, page: Page | None, handler: Handler, request: web.Request) -> web.StreamResponse:
        visit = await self._visit(request, await self._signed_in(request), page)
        if page is None:
            return await handler(visit)
        async with self._pages_at_once:
            return await handler(visit)

    async def _act(self, request: web.Request) -> web.StreamResponse:
        sign_in, form = await self._own_form(request)
        self._presses.count(sign_in.origin.requester)
        return await self._actions.start(await self._visit(request, sign_in, None), form)

    async def _signed_in(self, request: web.Request) -> SignIn:
        async with self._looking_up:
            sign_in = await self._sign_ins.of_cookie(request.cookies.get(COOKIE, ""))
        if sign_in is None:
            raise PageError(
                403, "Sign in from the chat", f"You are not signed in, or no longer. {_GET_A_LINK}"
            )
        return sign_in

    async def _own_form(self, request: web.Request) -> tuple[SignIn, dict[str, str]]:
        form = await guards.read_form(request, self._address.url)
        sign_in = await self._signed_in(request)
        guards.require_token(form.pop("token", ""), request.cookies[COOKIE])
        return sign_in, form

    async def _visit(self, request: web.Request, sign_in: SignIn, page: Page | None) -> Visit:
        viewer, token = await self._viewer(sign_in), guards.form_token(request.cookies[COOKIE])
        request[_VISIT] = visit = Visit(
            request, self._services, viewer, sign_in, token, self._address.path, PAGES, page
        )
        return visit

    async def _viewer(self, sign_in: SignIn) -> Viewer:
        self._requests.count(sign_in.origin.requester)
        try:
            async with asyncio.timeout(2 * PLATFORM_SECONDS):
                return await self._sign_ins.viewer(sign_in)
        except RefusalError as refusal:
            raise PageError(403, "You run no workspace", str(refusal)) from None
        except DatabaseDownError:
            raise
        except (WatchbillError, TimeoutError) as error:
            platform = sign_in.origin.surface.title()
            log.warning("The console cannot check someone's rights. %s", str(error) or f"{platform} is slow.")
            advice = (
                f"{platform} did not say what you may see. Try again in a minute. If it lasts: {_GET_A_LINK}"
            )
            raise PageError(503, "Your rights cannot be checked", advice) from None

    async def _home(self, _: web.Request) -> web.Response:
        return web.Response(status=303, headers={"Location": f"{self._address.path}/"})

    async def _asset(self, request: web.Request) -> web.Response:
        if (name := request.match_info["name"]) not in rendering.ASSETS:
            raise NotFoundError()
        headers = {"Cache-Control": "max-age=86400"}
        return web.Response(body=rendering.asset(name), content_type=rendering.ASSETS[name], headers=headers)

    async def _link(self, request: web.Request) -> Viewer:
        async with self._looking_up:
            link = await self._sign_ins.of_link(request.match_info["token"])
        if link is None:
            raise _used_link()
        return await self._viewer(link)

    async def _offer_sign_in(self, request: web.Request) -> web.Response:
        """Only the button uses the link up: previews and scanners fetch it too."""
        return await self._render("sign_in.html", name=(await self._link(request)).name)

    async def _sign_in(self, request: web.Request) -> web.Response:
        await guards.read_form(request, self._address.url)
        cookie = await self._sign_ins.use_link(request.match_info["token"], await self._link(request))
        if cookie is None:
            raise _used_link()
        response = await self._home(request)
        response.set_cookie(
            COOKIE,
            cookie,
            max_age=int(SIGN_IN_LASTS.total_seconds()),
            path=self._address.path,
            secure=self._address.is_https,
            httponly=True,
            samesite="Lax",
        )
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        """It needs no rights, so it works for someone who has lost theirs."""
        sign_in, _ = await self._own_form(request)
        await self._sign_ins.end(sign_in)
        response = await self._render(
            "error.html", title="You are signed out", advice=_GET_A_LINK, status=200
        )
        response.del_cookie(COOKIE, path=self._address.path)
        return response


_VISIT = web.RequestKey("visit", Visit)


async def _not_found(_: Visit) -> web.Response:
    raise NotFoundError()


def _used_link() -> PageError:
    return PageError(410, "This link no longer works", f"A link works once, for ten minutes. {_GET_A_LINK}")


def _as_page_error(error: Exception) -> PageError:
    """Only a refusal's own words are shown. Those of other errors may tell of other workspaces."""
    if isinstance(error, PageError):
        return error
    if isinstance(error, RefusalError):
        return PageError(400, "That cannot be done", str(error))
    if isinstance(error, DatabaseDownError):
        advice = "Try again in a minute. If it lasts, the operator runs `watchbill doctor`."
        return PageError(503, "The database does not answer", advice)
    log.error("A page of the console failed", exc_info=error)
    return PageError(
        500, "Something went wrong", "Try again. If it lasts, the operator finds the cause in the log."
    )
