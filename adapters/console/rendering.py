"""Fills in the templates. Jinja loads with the first page, since most processes never show one."""

import asyncio
import hashlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from aiohttp import web

from adapters.console import formats

if TYPE_CHECKING:
    from jinja2 import Environment

ASSETS = {"console.css": "text/css", "icon.svg": "image/svg+xml"}


async def page(template: str, root: str, /, **values: object) -> web.Response:
    def fill_in() -> bytes:
        html = _environment().get_template(template).render({"root": root, "visit": None, **values})
        return html.encode(errors="replace")

    return web.Response(body=await asyncio.to_thread(fill_in), content_type="text/html", charset="utf-8")


@cache
def asset(name: str) -> bytes:
    return (files("adapters.console") / "static" / name).read_bytes()


@cache
def _versioned(name: str) -> str:
    """An asset's path, which changes with its content, so that a browser may keep it."""
    return f"static/{name}?v={hashlib.sha256(asset(name)).hexdigest()[:10]}"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("adapters.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= formats.FILTERS
    environment.globals["asset"] = _versioned
    return environment
