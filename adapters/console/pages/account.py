"""Who is signed in, what they see, and until when."""

from aiohttp import web

from adapters.console.page import Page
from adapters.console.visit import Visit


async def account(visit: Visit) -> web.Response:
    return await visit.render("account.html", expires_at=visit.sign_in.expires_at)


PAGE = Page("Your sign-in", {"account": account})
