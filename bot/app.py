"""The composition root: builds one process from its roles, and takes it apart in reverse."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psycopg
from aiohttp import web

from adapters.connection import PlatformConnection, Surfaces
from adapters.platforms import PLATFORMS, TOKEN_VARIABLES
from bot.embedded.paths import make_folder
from bot.http import http_server
from bot.logs import start_logging
from bot.services import open_database, open_models, open_wakeups
from bot.settings import Settings
from bot.telemetry import open_traces
from bot.wiring import console, wire
from bot.wiring.parts import Parts
from bot.workspaces import open_workspaces
from core.base.concurrency import Background, together
from core.base.db import Database, DatabaseDownError
from core.base.db.store import WRITE_PROBE
from core.base.errors import WatchbillError
from core.chat import Chat, Inbox, Surface
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.memory.knowledge.folder import take_folder
from core.models import ModelClient, ModelOptions
from core.ops.console.store import note_port
from core.ops.store import PROCESS_PREFIX
from core.ops.telemetry.metrics import Metrics
from core.runs import NO_SURFACE, Worker
from core.runs.spans import Observer, Span, Tag
from core.safety.audit import Audit, record_config
from core.workspaces import Workspaces
from core.workspaces.secrets import Redactor

if TYPE_CHECKING:
    from adapters.terminal.session import ChatOptions, TerminalSession

log = logging.getLogger(__name__)

_READY_SECONDS = 2


@dataclass(frozen=True)
class Roles:
    gateway: bool = False
    worker: bool = False
    chat_options: "ChatOptions | None" = None
    """A terminal chat. It serves its own runs and no platform's."""

    def process_name(self) -> str:
        """The name that `/status` shows. PostgreSQL keeps 63 characters of it."""
        role = (
            "worker+terminal"
            if self.chat_options
            else "+".join(["gateway"] * self.gateway + ["worker"] * self.worker)
        )
        return f"{PROCESS_PREFIX}{role} {os.getpid()}@{socket.gethostname()[-26:]}"


class App:
    def __init__(
        self, settings: Settings, roles: Roles, extensions: Sequence[Callable[[Registry], None]] = ()
    ) -> None:
        self._settings = settings
        self._roles = roles
        self._extensions = extensions
        self._stack = AsyncExitStack()
        self._links: dict[str, PlatformConnection] = {}
        self._screens: dict[str, Surface] = {}
        self._surfaces: Mapping[str, Surface] = self._screens if roles.chat_options else Surfaces(self._links)
        self._session: TerminalSession | None = None
        self._stopping = asyncio.Event()
        self._redactor = Redactor(settings.secrets())

    async def run(self) -> None:
        """Run until SIGTERM or Ctrl-C, or the end of a terminal chat. A second signal cuts the draining short."""
        quiet = self._roles.chat_options and self._settings.log_level == "INFO"
        as_json = self._settings.log_format == "json"
        start_logging("WARNING" if quiet else self._settings.log_level, self._redactor, as_json=as_json)
        main = asyncio.current_task()
        assert main

        def on_signal(number: signal.Signals) -> None:
            if not (number == signal.SIGINT and self._session and self._session.interrupt()):
                # A library may swallow a cancellation during the start.
                self._stopping.set()
                main.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
        try:
            with suppress(asyncio.CancelledError):
                async with self._stack:
                    await self._serve()
        except WatchbillError as error:
            if not as_json:
                raise
            log.critical("%s", error)
            sys.exit(1)

    async def _serve(self) -> None:
        settings, roles, enter = self._settings, self._roles, self._stack.enter_async_context
        if not roles.chat_options and not settings.has_platform:
            raise WatchbillError(
                f"No chat platform is set up. Set {TOKEN_VARIABLES}, or try `watchbill chat`."
            )
        workspaces = self._load_workspaces()
        meter = await self._open_meter(workspaces)
        db = await enter(open_database(settings, roles.process_name()))
        wakeups = await enter(open_wakeups(settings))
        parts = Parts(
            settings, db, Chat(self._surfaces, workspaces, self._redactor), meter, Audit(self._redactor)
        )
        wire(parts)
        registry = parts.registry
        for extend in self._extensions:
            extend(registry)
        metrics = await enter(Metrics(db, self._surfaces, registry.run_kinds))
        observe = await self._open_observer(metrics)
        inbox = Inbox(
            db,
            workspaces,
            wakeups,
            registry.commands,
            self._redactor,
            observe,
            registry.message_listener,
            registry.request_listeners,
        )
        listening = await self._open_platforms(parts, inbox)
        background = await enter(Background())

        async def on_change(names: list[str]) -> None:
            for listener in parts.change_listeners:
                await listener(names)
            await record_config(db, workspaces)

        await record_config(db, workspaces)
        background.start(workspaces.watch(on_change))
        if roles.chat_options:
            await self._take_knowledge_first(db, workspaces, roles.chat_options)
        if roles.worker:
            for service in parts.worker_services:
                await enter(service())
            worker = Worker(
                db,
                wakeups,
                registry.run_kinds,
                [*self._surfaces, NO_SURFACE],
                slots=settings.slots,
                lease_seconds=settings.lease_seconds,
                drain_seconds=1 if roles.chat_options else settings.drain_seconds,
                observe=observe,
            )
            metrics.watch(worker, settings.slots)
            await enter(worker)
        # Listening ends before the worker drains.
        self._stack.push_async_callback(listening.aclose)
        links = self._links.values()
        routes = [*registry.routes, *(route for link in links for route in link.routes)]
        routes.append(web.get("/metrics", metrics.serve))
        serves_console = settings.console and bool(roles.gateway or roles.chat_options)
        if serves_console:
            routes += console.routes(parts, inbox, wakeups)
        metrics.sockets = {link.name: link.fault for link in links if link.gateway}
        faults = [link.fault for link in links]
        port = await enter(
            http_server(settings.host, settings.port, routes, lambda: _database_fault(db), faults)
        )
        if serves_console:
            await db.batch(*note_port(roles.process_name(), port, roles.gateway))
        # What start-up built lives as long as the process, so the collector need not walk it again.
        gc.freeze()
        if roles.chat_options and self._session:
            await self._chat(self._session, workspaces, registry, meter, roles.chat_options)
        else:
            model = f", model {meter.default.model}" if roles.worker else ""
            platforms = " and ".join(link.name for link in links if link.is_up) or "no platform yet"
            log.info("Ready on %s, port %d%s", platforms, port, model)
            await self._stopping.wait()

    def _load_workspaces(self) -> Workspaces:
        workspaces = open_workspaces(self._settings, with_plugins=True)
        if workspaces.unreadable:
            advice = "Mend that first: until then, a channel could reach the wrong workspace."
            raise WatchbillError("\n".join([*map(str, workspaces.problems), advice]))
        for problem in workspaces.problems:
            log.warning("%s", problem)
        if (chat_options := self._roles.chat_options) and workspaces.get(chat_options.workspace) is None:
            names = ", ".join(workspace.name for workspace in workspaces)
            raise WatchbillError(f"There is no workspace {chat_options.workspace}. Choose from: {names}.")
        return workspaces

    async def _take_knowledge_first(
        self, db: Database, workspaces: Workspaces, options: "ChatOptions"
    ) -> None:
        """A question that is given or piped would be asked before the folder's watcher has seen new documents."""
        workspace = workspaces.get(options.workspace)
        if workspace and (options.message or not sys.stdin.isatty()):
            with suppress(OSError, WatchbillError):  # The watcher reports these.
                await take_folder(db, self._redactor, workspace)

    async def _open_observer(self, metrics: Metrics) -> Observer:
        if (traces := open_traces(self._settings)) is None:
            return metrics.observe
        await self._stack.enter_async_context(traces)

        def observe(tag: Tag, span: Span) -> None:
            metrics.observe(tag, span)
            traces.observe(tag, span)

        return observe

    async def _open_meter(self, workspaces: Workspaces) -> Meter:
        if not self._roles.worker:
            return Meter(ModelClient({}))
        named = [options.model for w in workspaces for _, options in w.config.models if options]
        models, default = await self._stack.enter_async_context(open_models(self._settings, named))
        fallback = self._settings.fallback_model
        return Meter(models, default, ModelOptions(model=fallback) if fallback else None)

    async def _open_platforms(self, parts: Parts, inbox: Inbox) -> AsyncExitStack:
        """Start the adapters. Closing what it returns ends the listening."""
        settings, listening = self._settings, AsyncExitStack()
        if chat_options := self._roles.chat_options:
            from adapters.terminal.session import TerminalSession, take_seat

            make_folder(settings.data_dir)
            screen = self._stack.enter_context(take_seat(settings.data_dir / "terminal"))
            self._screens[screen.name] = screen
            self._session = TerminalSession(inbox, screen, chat_options)
            return listening
        for platform in PLATFORMS:
            if platform.is_set_up(settings):
                link = await platform.connect(
                    settings, parts.host(inbox if self._roles.gateway else None), self._stack
                )
                self._links[link.name] = await listening.enter_async_context(link)
        await self._stack.enter_async_context(listening)
        await together(*(link.start() for link in self._links.values()))
        return listening

    async def _chat(
        self,
        session: "TerminalSession",
        workspaces: Workspaces,
        registry: Registry,
        meter: Meter,
        chat_options: "ChatOptions",
    ) -> None:
        workspace = workspaces.get(chat_options.workspace) or workspaces.default
        if sys.stdin.isatty() and chat_options.message is None:
            model = meter.model(workspace, "agent").model
            sys.stdout.write(
                f"Watchbill: workspace {workspace.name}, model {model}. /help lists commands; Ctrl-D leaves.\n"
            )
            sys.stdout.writelines(f"Try: {prompt}\n" for prompt in workspace.config.suggested_prompts)
        words = [
            *workspace.config.suggested_prompts,
            *(f"/{command.name}" for command in registry.commands.typed_in(workspace)),
            *(f"{a.name}: " for a in workspace.agents),
        ]
        await session.run(words, self._settings.data_dir / "terminal" / "history")


async def _database_fault(db: Database) -> str | None:
    try:
        async with asyncio.timeout(_READY_SECONDS):
            await db.batch(WRITE_PROBE)
    except (DatabaseDownError, TimeoutError):
        return "PostgreSQL does not answer, or has no room to write"
    except psycopg.Error as error:
        return f"PostgreSQL cannot write ({type(error).__name__})"
    return None
