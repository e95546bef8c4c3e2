"""What forked processes find done already. It makes a start ten times cheaper."""

import gc
import importlib
from contextlib import suppress

from pydantic import ValidationError

from core.base.http import tls_context
from core.base.records import load
from core.chat.commands.kind import CommandAnswer
from core.chat.inputs import CommandCall, Request
from core.engine.agents.loop import _Thought
from core.engine.registry import RequestMessage
from core.models import ModelOptions, ToolSpec
from core.models.catalog import list_price
from core.models.wire_format import Tokens
from core.runs.types import Budget, Origin
from core.safety.approvals.approval import ApprovalRequest
from core.workspaces.config import Agent, WorkspaceConfig
from core.workspaces.files import _schema
from core.workspaces.secrets import Redactor
from core.workspaces.workflows import Workflow

for module in (
    "tests.host",
    "bot.app",
    "bot.network",
    "adapters.discord.gateway",
    "adapters.discord.surface",
    "adapters.slack.gateway",
    "adapters.terminal.session",
    "anyio._backends._asyncio",
    "chardet",
    "core.mcp.calls",
    "core.mcp.session",
    "core.models.transport",
    "encodings.idna",
    "encodings.utf_16_le",
    "genai_prices.data",
    "httpx_aiohttp",
    "jsonschema.validators",
    "uvloop",
):
    importlib.import_module(module)

# Each of these keeps what it builds at its first use: patterns, certificates, schemas and validators.
Redactor()
tls_context()
list_price(ModelOptions(model="openai:stand-in"), "http://127.0.0.1/v1", Tokens())
for config in (Agent, Workflow, WorkspaceConfig):
    _schema(config)
for record in (
    ApprovalRequest,
    Budget,
    CommandAnswer,
    CommandCall,
    Origin,
    Request,
    _Thought,
    list[RequestMessage],
    tuple[ToolSpec, ...],
):
    with suppress(ValidationError):
        load(record, None)

gc.freeze()  # Or each fork's first collection would copy every page.
