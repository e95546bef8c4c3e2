import asyncio
import gc
import signal
import threading
import uuid
from contextlib import AsyncExitStack

import psycopg
import pytest

from adapters.slack.manifest import EVENTS, SCOPES
from bot.embedded.servers import postgres, valkey
from core.base.db import Database, migrate, sql
from tests.bot.embedded.programs import PROGRAMS
from tests.harness import Install
from tests.standins import slack_spec
from tests.standins.model import ModelStandIn
from tests.standins.slack import SlackStandIn


def pytest_configure():
    gc.set_threshold(50_000)  # At the default, much of the suite's time goes to walking what it imported.
    # Under a shell's `&`, every process that a test starts would ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("first") is None)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """PostgreSQL's and Valkey's addresses. They live on a loop of their own, which outlasts each test's."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def wait(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    async def make_template(url):
        async with Database(url) as db:
            await migrate(db)
            # No test crashes the machine.
            await db.batch(sql("ALTER SYSTEM SET fsync = off"))
            await db.batch(sql("SELECT pg_reload_conf()"))

    folder = tmp_path_factory.mktemp("servers")
    urls = [wait(stack.enter_async_context(server(folder, PROGRAMS))) for server in (postgres, valkey)]
    wait(make_template(urls[0]))
    yield urls
    wait(stack.aclose())
    loop.call_soon_threadsafe(loop.stop)


def make_database(servers, template):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(servers[0], dbname="postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
    yield servers[0].replace("/watchbill?", f"/{name}?")
    with psycopg.connect(servers[0], dbname="postgres", autocommit=True) as admin:
        admin.execute(f"DROP DATABASE {name} (FORCE)")


@pytest.fixture
def database_url(servers):
    yield from make_database(servers, "watchbill")


@pytest.fixture
def empty_database_url(servers):
    yield from make_database(servers, "template0")


@pytest.fixture
async def db(database_url):
    async with Database(database_url) as db:
        yield db


@pytest.fixture
async def model():
    async with ModelStandIn() as model:
        yield model
    assert not model.refusals


@pytest.fixture
async def slack():
    """Grants what the manifest asks for and no more. Every test's calls are held against Slack's rules."""
    async with SlackStandIn(scopes=SCOPES, events=EVENTS) as slack:
        yield slack
    assert not [(call.method, call.error, call.detail) for call in slack.refused]
    if slack_spec.SPEC_PATH.exists():
        assert not slack_spec.check_calls(slack.calls, list(SCOPES))


@pytest.fixture
async def install(tmp_path, servers, database_url, db, model):
    """An installation with no chat platform yet."""
    async with Install(tmp_path, db, model, DATABASE_URL=database_url, REDIS_URL=servers[1]) as install:
        yield install


@pytest.fixture
def bot(slack, install):
    """An installation that is set up for Slack. Nothing runs until `await bot.start()`."""
    install.env |= slack.env
    install.slack = slack
    return install
