"""Opens the database, the queue and the models: the operator's own, or else embedded ones."""

import logging
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.embedded.servers import POSTGRES_CONNECTIONS, postgres, valkey
from bot.settings import Settings
from core.base.db import Database, DatabaseDownError, migrate
from core.base.db.database import CONNECTIONS
from core.base.errors import WatchbillError
from core.base.network import trust_cure
from core.models import DEFAULT_BASE_URLS, Endpoint, ModelClient, ModelOptions, default_model
from core.runs import Wakeups
from core.workspaces.secrets.settings import reveal

log = logging.getLogger(__name__)


@asynccontextmanager
async def database_url(settings: Settings) -> AsyncIterator[str]:
    if url := reveal(settings.database_url):
        yield url
    else:
        async with postgres(settings.data_dir, settings.programs_dir) as url:
            yield url


@asynccontextmanager
async def connect_database(
    url: str, name: str = "watchbill", connections: int = CONNECTIONS
) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        try:
            db = await stack.enter_async_context(Database(url, name, connections))
        except DatabaseDownError as error:
            if cure := trust_cure(error):
                raise DatabaseDownError(f"{error}.{cure} Then use sslrootcert=system.") from error
            raise
        yield db


@asynccontextmanager
async def open_database(settings: Settings, name: str = "watchbill") -> AsyncIterator[Database]:
    """Open the database, and bring its schema up to date."""
    connections = CONNECTIONS if reveal(settings.database_url) else POSTGRES_CONNECTIONS
    async with database_url(settings) as url, connect_database(url, name, connections) as db:
        if applied := await migrate(db):
            log.info("Applied migrations: %s", ", ".join(applied))
        yield db


@asynccontextmanager
async def open_wakeups(settings: Settings) -> AsyncIterator[Wakeups]:
    async with AsyncExitStack() as stack:
        url = reveal(settings.redis_url) or await stack.enter_async_context(
            valkey(settings.data_dir, settings.programs_dir)
        )
        yield await stack.enter_async_context(Wakeups(url))


def hosted_endpoints(settings: Settings) -> dict[str, Endpoint]:
    given = {
        "anthropic": (settings.anthropic_base_url, reveal(settings.anthropic_api_key), None),
        "openai": (settings.openai_base_url, reveal(settings.openai_api_key), settings.openai_key_file),
    }
    return {
        name: Endpoint(url or DEFAULT_BASE_URLS[name], key, file)
        for name, (url, key, file) in given.items()
        if url or key or file
    }


def chosen_model(settings: Settings) -> str | None:
    """The model that the settings name or imply. None leaves the choice to the local server."""
    endpoints = hosted_endpoints(settings)
    if settings.model:
        provider = settings.model.partition(":")[0]
        if provider not in (*endpoints, "local"):
            variable = provider.upper()
            raise WatchbillError(
                f"WATCHBILL_MODEL needs {variable}_API_KEY, or {variable}_BASE_URL for your own server."
            )
        return settings.model
    if keyed := [
        provider for provider, endpoint in endpoints.items() if endpoint.api_key or endpoint.key_file
    ]:
        return default_model(keyed[0])
    for provider in endpoints:
        raise WatchbillError(
            f"Name the model that {provider.upper()}_BASE_URL serves: WATCHBILL_MODEL={provider}:NAME."
        )
    return None


@asynccontextmanager
async def open_models(
    settings: Settings, others: list[str]
) -> AsyncIterator[tuple[ModelClient, ModelOptions]]:
    """The client and the installation's model. `others` are those that workspaces name."""
    endpoints, model = hosted_endpoints(settings), chosen_model(settings)
    wanted = [
        name
        for name in (model or "local:", settings.fallback_model, *others)
        if name and name.startswith("local:")
    ]
    temperatures = {}
    async with AsyncExitStack() as stack:
        for name in dict.fromkeys(wanted):
            from bot.embedded.ollama import local_model

            local = await stack.enter_async_context(
                local_model(
                    settings.data_dir,
                    name.removeprefix("local:") or None,
                    programs_dir=settings.programs_dir,
                    host=settings.ollama_host,
                    interactive=sys.stdin.isatty() and sys.stderr.isatty(),
                )
            )
            temperatures[local.name] = local.temperature
            endpoints["local"] = Endpoint(local.base_url, temperatures=temperatures)
            if model in (None, name):
                model = f"local:{local.name}"
        models = ModelClient(
            endpoints,
            allow_insecure_http=settings.allow_insecure_http,
            anthropic_version=settings.anthropic_version,
            anthropic_workspace=settings.anthropic_workspace_id or "",
        )
        yield await stack.enter_async_context(models), ModelOptions.model_validate(model)
