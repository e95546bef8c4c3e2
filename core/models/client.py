"""One call to a model, from prompt to completion: attempts, waits, corrections and the fallback."""

import asyncio
import importlib
import json
import logging
import random
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from core.models import dialects, history
from core.models.anthropic import AnthropicExchange
from core.models.catalog import knows_price, priced
from core.models.chat import ChatExchange
from core.models.endpoints import Endpoint, checked
from core.models.error_text import without_echoes
from core.models.failures import REJECTIONS, AttemptFailure, from_error
from core.models.options import ModelOptions
from core.models.responses import ResponsesExchange
from core.models.types import (
    AssistantMessage,
    Completion,
    ContextOverflowError,
    ModelError,
    OnText,
    PolicyError,
    Prompt,
    Usage,
    VendorContent,
)
from core.models.visible_text import VisibleText
from core.models.wire_format import Dialect, ModelExchange

if TYPE_CHECKING:
    from core.models.transport import Transport

log = logging.getLogger(__name__)

DEFAULT_ANTHROPIC_VERSION = "2023-06-01"
_EXCHANGES: dict[str, Callable[[str, Dialect], ModelExchange]] = {
    "chat": ChatExchange,
    "responses": ResponsesExchange,
    "anthropic": AnthropicExchange,
}
_BACKOFF_SECONDS = (0.4, 0.8, 1.6)
_PATIENCE_SECONDS = 60
_PATIENCE_WITH_FALLBACK_SECONDS = 10
_MAX_STREAMED_EVENTS = 1_000_000
_ERROR_CHARACTERS = 4000
_SHORT_CHARACTERS, _GROWTH_STEPS = 16_000, 200
_CURES = {
    "openai": "set OPENAI_API_KEY or OPENAI_BASE_URL",
    "anthropic": "set ANTHROPIC_API_KEY",
    "local": "set WATCHBILL_MODEL to a local: model",
}


@dataclass
class _Call:
    prompt: Prompt
    on_text: OnText | None
    before_attempt: Callable[[], Awaitable[None]] | None
    shown: str = ""

    def is_worth_showing(self, length: int) -> bool:
        """Showing a text copies it. So a long one is shown as it grows by a share, which keeps the cost linear."""
        shown = len(self.shown)
        step = shown // _GROWTH_STEPS if shown > _SHORT_CHARACTERS else 0
        return not shown <= length <= shown + step

    def show(self, text: str) -> None:
        if self.on_text and text != self.shown:
            self.shown = text
            self.on_text(text)


@dataclass(frozen=True)
class _Request:
    exchange: ModelExchange
    content: bytes


class ModelClient:
    """The operator's model servers. Use it as an async context manager."""

    def __init__(
        self,
        endpoints: Mapping[str, Endpoint],
        *,
        allow_insecure_http: bool = False,
        anthropic_version: str = DEFAULT_ANTHROPIC_VERSION,
        anthropic_workspace: str = "",
        silence_seconds: float = 300,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._endpoints = {
            provider: checked(provider, endpoint, allow_insecure_http=allow_insecure_http)
            for provider, endpoint in endpoints.items()
        }
        self._anthropic_version = anthropic_version
        self._anthropic_workspace = anthropic_workspace
        self._silence_seconds = silence_seconds
        self._sleep = sleep
        self._transports: dict[str, Transport] = {}
        self._learned: dict[str, Dialect] = {}

    async def __aenter__(self) -> Self:
        # Imported here so that reading a workspace file does not load an HTTP stack.
        from core.base.http import httpx_client
        from core.models.transport import Transport

        if self._endpoints.keys() - {"local"}:
            await asyncio.to_thread(importlib.import_module, "genai_prices.data")
        for provider, endpoint in self._endpoints.items():
            self._transports[provider] = Transport(endpoint, await httpx_client(), self._silence_seconds)
        return self

    async def __aexit__(self, *_: object) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    def knows_price(self, model: ModelOptions) -> bool:
        return knows_price(model, self._endpoints[model.provider].base_url)

    async def complete(
        self,
        model: ModelOptions,
        prompt: Prompt,
        *,
        fallback: ModelOptions | None = None,
        on_text: OnText | None = None,
        before_attempt: Callable[[], Awaitable[None]] | None = None,
    ) -> Completion:
        """Get a model's answer.

        Raises `ModelError`. `before_attempt` runs before each request; what it raises passes through.
        """
        call = _Call(prompt, on_text, before_attempt)
        if fallback is None or fallback == model:
            return await self._persist(model, call, _PATIENCE_SECONDS)
        try:
            return await self._persist(model, call, _PATIENCE_WITH_FALLBACK_SECONDS)
        except (ContextOverflowError, PolicyError):
            raise
        except ModelError as error:
            first = error
        log.warning("Falling back to %s: %s (%s)", fallback.model, first, first.detail)
        try:
            return await self._persist(fallback, call, _PATIENCE_SECONDS)
        except (ContextOverflowError, PolicyError):
            raise
        except ModelError as second:
            raise type(first)(
                str(first), detail=f"{first.detail}; fallback: {second} {second.detail}", outage=first.outage
            ) from None

    def _headers(self, provider: str, key: str) -> dict[str, str]:
        if provider == "anthropic":
            given = {"x-api-key": key, "anthropic-workspace-id": self._anthropic_workspace}
            return {"anthropic-version": self._anthropic_version} | {k: v for k, v in given.items() if v}
        return {"authorization": f"Bearer {key}"} if key else {}

    async def _persist(self, model: ModelOptions, call: _Call, patience: float) -> Completion:
        """Try one model until it answers, or cannot be expected to within `patience` seconds of waiting."""
        endpoint = self._endpoints.get(model.provider)
        if endpoint is None:
            raise ModelError(
                f"No server is set up for `{model.model}`; an admin should {_CURES[model.provider]}."
            )
        if model.context_tokens and (size := history.estimated_tokens(call.prompt)) > model.context_tokens:
            raise AttemptFailure("overflow", f"about {size} tokens, over context_tokens").for_thread(model)
        if call.prompt.temperature is None and model.name in endpoint.temperatures:
            call = replace(call, prompt=replace(call.prompt, temperature=endpoint.temperatures[model.name]))
        identity = model.model_dump_json()
        dialect = self._learned.get(identity) or dialects.guess(model, endpoint, self._anthropic_version)
        request = _request(model, call.prompt, dialect)
        refused: set[bytes] = set()
        backoffs = iter(_BACKOFF_SECONDS)
        while True:
            if call.before_attempt:
                await call.before_attempt()
            key = await _current_key(endpoint)
            try:
                completion = await self._attempt(model, key, request, call)
            except AttemptFailure as error:
                failure = error
            else:
                self._learned[identity] = dialects.lasting(request.exchange.dialect)
                return completion
            shown = call.shown
            call.show("")
            if key:
                failure.detail = failure.detail.replace(key, "[key]")
            refused.add(request.content)
            corrected = _corrected(model, call.prompt, request, failure, refused)
            failure.detail = without_echoes(failure.detail, call.prompt, shown)
            if corrected:
                log.warning("Adjusting the request to %s, which said: %s", model.model, failure.detail)
                request = corrected
                continue
            backoff = next(backoffs, None)
            if not failure.retry or backoff is None or (failure.retry_after or 0) > patience:
                raise failure.for_thread(model, history.estimated_tokens(call.prompt))
            wait = (failure.retry_after or 0) + backoff * random.uniform(0.5, 1.25)
            log.info("Trying %s again in %.1f s: %s", model.model, wait, failure.detail)
            patience = max(patience - wait, 0)
            await self._sleep(wait)
            request = _request(model, call.prompt, request.exchange.dialect)

    async def _attempt(self, model: ModelOptions, key: str, request: _Request, call: _Call) -> Completion:
        exchange, prompt = request.exchange, call.prompt
        visible = VisibleText([tool.name for tool in prompt.tools] if prompt.hides_written_calls else None)
        count, headers = 0, self._headers(model.provider, key)
        async with aclosing(
            self._transports[model.provider].events(exchange.path, headers, request.content)
        ) as events:
            async for event in events:
                if (count := count + 1) > _MAX_STREAMED_EVENTS:
                    raise AttemptFailure("broken", "the stream does not end", retry=False)
                # OpenRouter follows an answer that reached its length limit with an error that says so.
                if (event.get("error") or event.get("type") == "error") and exchange.stop != "length":
                    raise from_error(json.dumps(event, ensure_ascii=False)[:_ERROR_CHARACTERS])
                with _understood():
                    visible.add(exchange.read(event))
                if call.is_worth_showing(visible.length):
                    call.show(visible.text)
        with _understood():
            completion = _completion(exchange, visible, prompt)
        call.show(visible.text)
        usage = priced(model, self._endpoints[model.provider].base_url, exchange.tokens)
        return replace(completion, usage=usage)


def _completion(exchange: ModelExchange, visible: VisibleText, prompt: Prompt) -> Completion:
    """Put together what a stream has brought, apart from its cost."""
    if exchange.stop is None:
        raise AttemptFailure("broken", "the stream ended before the answer did")
    # The calls and signatures of an answer that was cut short may be incomplete.
    calls = exchange.calls() if exchange.stop == "done" else []
    visible.finish(is_answer=exchange.stop == "done" and not calls)
    cut_short = Completion(AssistantMessage(visible.text), Usage(), exchange.model, exchange.stop)
    if exchange.unknown_stop and (calls or not visible.text):
        return replace(cut_short, stop="length", unknown_stop=exchange.unknown_stop)
    if exchange.stop != "done":
        return cut_short
    native = exchange.native()
    own = VendorContent(exchange.model, {exchange.dialect.api: native}) if native else None
    message = AssistantMessage(visible.text, history.received(calls, prompt), own)
    return replace(cut_short, message=message, wrote_call=visible.wrote_call and not calls)


async def _current_key(endpoint: Endpoint) -> str:
    if not endpoint.key_file:
        return endpoint.api_key
    try:
        key = (await asyncio.to_thread(endpoint.key_file.read_text, "utf-8-sig")).strip()
        if re.fullmatch(r"[!-~]+", key):
            return key
        detail = "It must hold the key and nothing else."
    except (OSError, UnicodeDecodeError) as error:
        detail = str(error)
    raise ModelError(
        "The model's key cannot be read; an admin should check WATCHBILL_OPENAI_KEY_FILE.", detail=detail
    )


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise AttemptFailure("foreign", f"unexpected event: {error!r}") from error


def _request(model: ModelOptions, prompt: Prompt, dialect: Dialect) -> _Request:
    exchange = _EXCHANGES[dialect.api](model.model, dialect)
    body = exchange.request(history.fitted(prompt, model, dialect)) | model.extra_body
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=dict)
    return _Request(exchange, text.encode(errors="replace"))


def _corrected(
    model: ModelOptions, prompt: Prompt, request: _Request, failure: AttemptFailure, refused: set[bytes]
) -> _Request | None:
    # llama.cpp says what it cannot do with a 500, and OpenRouter with a 404.
    unsupported = failure.kind in ("down", "missing") and re.search(
        rf"\bsupport(ed)? (tool|image)|is not supported|--jinja|{dialects.SCHEMA_REFUSED}", failure.detail
    )
    if failure.kind not in REJECTIONS and not unsupported:
        return None
    suggested = dialects.corrections(model, request.exchange.dialect, failure.detail)
    requests = (_request(model, prompt, dialect) for dialect in suggested)
    return next((each for each in requests if each.content not in refused), None)
