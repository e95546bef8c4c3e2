"""What a feature is built from, and where it leaves what the process must run for it."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from adapters.platform import AdapterHost
from bot.settings import Settings, variables
from core.base.db import Database
from core.base.findings import Finding
from core.chat import Chat, Inbox
from core.coding.workdir import Workdirs
from core.engine.agents import Engine
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.evals.evaluator import Evaluator
from core.mcp import McpService
from core.memory.recall import Recall
from core.runs import Scheduler
from core.safety.audit import Audit
from core.workspaces.secrets.variables import SecretVariables


@dataclass
class Shared:
    """What one feature's wiring leaves for those that are wired after it."""

    engine: Engine = field(init=False)
    mcp: McpService = field(init=False)
    recall: Recall = field(init=False)
    scheduler: Scheduler = field(init=False)
    workdirs: Workdirs = field(init=False)


@dataclass(frozen=True)
class Parts:
    settings: Settings
    db: Database
    chat: Chat
    meter: Meter
    audit: Audit
    registry: Registry = field(default_factory=Registry)
    shared: Shared = field(default_factory=Shared)
    worker_services: list[Callable[[], AbstractAsyncContextManager[object]]] = field(default_factory=list)
    """Open for as long as this process takes runs. They must not delay its start."""
    change_listeners: list[Callable[[list[str]], Awaitable[None]]] = field(default_factory=list)
    """Given the names of the workspaces whose files have changed."""
    examiners: list[Callable[[], Awaitable[Sequence[Finding]]]] = field(default_factory=list)
    """For `watchbill doctor`."""

    def host(self, inbox: Inbox | None = None) -> AdapterHost:
        return AdapterHost(self.db, self.chat, self.registry.commands, inbox)

    @property
    def secret_variables(self) -> SecretVariables:
        return SecretVariables(variables, self.audit.redactor)

    @property
    def evaluator(self) -> Evaluator:
        # -P keeps the working folder's files from being imported.
        return Evaluator([sys.executable, "-P", "-m", "bot.evals.child"])
