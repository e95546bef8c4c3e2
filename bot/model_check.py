"""What `watchbill doctor` asks of each model that the installation names."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.services import open_models
from bot.settings import Settings
from core.base.findings import Finding
from core.engine.usage.meter import Meter
from core.models import ModelClient, ModelError, ModelOptions, Prompt, ToolResult, ToolSpec, UserMessage
from core.models.options import DEMO_MODEL
from core.workspaces import Workspaces

_SECONDS = 60
_TOOL = ToolSpec(
    "get_status",
    "Get the status of a service.",
    {"type": "object", "properties": {"service": {"type": "string"}}, "required": ["service"]},
)


async def check_models(settings: Settings, workspaces: Workspaces, *, with_tool: bool) -> list[Finding]:
    named = {options.model: options for w in workspaces for _, options in w.config.models if options}
    if settings.fallback_model:
        named.setdefault(settings.fallback_model, ModelOptions(model=settings.fallback_model))
    checks = [("", _answer), *([(", tool call", _call_tool)] if with_tool else [])]
    async with open_models(settings, list(named)) as (models, default):
        meter = Meter(models, default)
        void = [
            Finding(f"Budget of {workspace.name}", "fail", reason)
            for workspace in workspaces
            for options in (meter.model(workspace, "agent"), *(o for _, o in workspace.config.models if o))
            if (reason := meter.voids_budget(workspace, options))
        ]
        return list(dict.fromkeys(void)) + await asyncio.gather(
            *(
                _try(f"Model {options.model}{what}", check, models, options)
                for options in ({default.model: default} | named).values()
                for what, check in checks
            )
        )


async def _try(
    subject: str,
    check: Callable[[ModelClient, ModelOptions], Awaitable[Finding]],
    models: ModelClient,
    options: ModelOptions,
) -> Finding:
    try:
        async with asyncio.timeout(_SECONDS):
            return replace(await check(models, options), subject=subject)
    except ModelError as error:
        return Finding(subject, "fail", f"{error} {error.detail[:300]}")
    except TimeoutError:
        return Finding(subject, "fail", f"No answer in {_SECONDS} s. Check its server's address and load.")


async def _answer(models: ModelClient, options: ModelOptions) -> Finding:
    await models.complete(options, Prompt("Be brief.", (UserMessage("Say OK."),), max_tokens=16))
    if options.name == DEMO_MODEL:
        return Finding(
            "", "warn", "This is the demo, which is often wrong. Set a vendor's key or WATCHBILL_MODEL."
        )
    return Finding("", "ok", "It answers.")


async def _call_tool(models: ModelClient, options: ModelOptions) -> Finding:
    """Have the model call a tool. The result is sent back too, since servers are strictest about that request."""
    prompt = Prompt("", (UserMessage("Use your tool to get the status of the service api."),), (_TOOL,), 0)
    message = (await models.complete(options, prompt)).message
    if [call.name for call in message.calls] != [_TOOL.name]:
        cure = "Choose a model that calls tools. On your own server, turn its tool-call parser on."
        return Finding("", "fail", f"It did not call the tool. {cure}")
    result = ToolResult(message.calls[0].id, "The service api is running.")
    await models.complete(options, replace(prompt, messages=(*prompt.messages, message, result)))
    return Finding("", "ok", "It called a tool, and took the result.")
