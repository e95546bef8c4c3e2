"""A scripted model server that speaks Chat Completions, Responses and Anthropic Messages.

It refuses what the real services refuse. A refused request uses up no scripted answer, and is listed
in `refusals`: the client mends some requests by itself, so assert that the list is empty.
"""

import asyncio
import contextlib
import hashlib
import inspect
import itertools
import json
import re
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aiohttp import web

PATHS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "anthropic"}
OPENAI_REASONING = r"gpt-[5-9]|o\d"
NO_TEMPERATURE = rf"{OPENAI_REASONING}|claude-(opus-4-[78]|fable|\w+-5)"
UNKNOWN_TO_GEMINI = {"$schema", "$ref", "const", "exclusiveMinimum", "propertyNames", "uniqueItems", "oneOf"}


@dataclass
class Answer:
    text: str = ""
    calls: Sequence = ()
    """(name, arguments) or (name, arguments, id); arguments are a dict or raw text."""
    thinking: str = ""
    delay: float = 0
    """Seconds before the first byte."""
    duration: float = 0
    """Seconds over which the text is spread."""
    chunk: int = 16
    pause_after: int | None = None
    """After this many characters of text, wait for `resume` (for ever, if there is none)."""
    resume: asyncio.Event | None = None
    stop: str = "done"
    """done, length or refused."""
    breaks: str | None = None
    """In place of the closing events: an `error` event, a clean `end`, or a `drop` of the socket."""
    break_after: int | None = None
    """Break after this many characters of text, rather than after all text and calls."""
    input_tokens: int = 100
    output_tokens: int = 20
    cached_tokens: int = 0


@dataclass
class Failure:
    status: int = 500
    body: object = "The server had an error."
    """Text is wrapped in the API's error object; bytes go as they are; anything else goes as JSON."""
    headers: Mapping = field(default_factory=dict)


@dataclass
class Events:
    """A stream of exactly these events (JSON values, or raw text), for a server's quirks."""

    events: Sequence


@dataclass
class Turn:
    """One message, or one tool result, in a form common to the three APIs."""

    role: str
    text: str = ""
    calls: list = field(default_factory=list)
    call_id: str = ""
    images: int = 0


@dataclass
class Request:
    api: str
    body: dict
    raw: bytes
    headers: Mapping
    at: float
    port: int
    """The client's port, which tells connections apart."""
    refused: str | None = None

    @property
    def model(self):
        return self.body["model"]

    @property
    def turns(self):
        return list(
            {"chat": chat_turns, "responses": responses_turns, "anthropic": claude_turns}[self.api](self.body)
        )

    @property
    def system(self):
        return "\n\n".join(turn.text for turn in self.turns if turn.role == "system")

    @property
    def last_user_text(self):
        """The latest run of user messages, joined."""
        runs = [list(run) for role, run in itertools.groupby(self.turns, lambda t: t.role) if role == "user"]
        return "\n\n".join(turn.text for turn in runs[-1]) if runs else ""

    @property
    def tool_results(self):
        """The text of every tool result, in order."""
        return [turn.text for turn in self.turns if turn.role == "tool"]

    @property
    def tools(self):
        return [tool.get("function", tool) for tool in self.body.get("tools", ())]

    @property
    def tool_names(self):
        return [tool["name"] for tool in self.tools]


def turn_of(role, content, **fields):
    parts = [{"text": content}] if isinstance(content, str) else content or []
    text = "\n\n".join(part["text"] for part in parts if "text" in part)
    return Turn(role, text, images=sum("image" in part.get("type", "") for part in parts), **fields)


def chat_turns(body):
    for message in body["messages"]:
        calls = [
            (c["id"], c["function"]["name"], c["function"]["arguments"])
            for c in message.get("tool_calls", ())
        ]
        yield turn_of(
            message["role"], message.get("content"), calls=calls, call_id=message.get("tool_call_id", "")
        )


def responses_turns(body):
    for own, run in itertools.groupby(
        body["input"], lambda i: i.get("role", i.get("type")) in ("assistant", "function_call", "reasoning")
    ):
        items = list(run)
        if own:
            calls = [(i["call_id"], i["name"], i["arguments"]) for i in items if "call_id" in i]
            text = "\n\n".join(turn_of("", i["content"]).text for i in items if "role" in i)
            yield Turn("assistant", text, calls)
        else:
            for i in items:
                yield turn_of(
                    i.get("role", "tool"), i.get("content", i.get("output")), call_id=i.get("call_id", "")
                )


def claude_turns(body):
    if "system" in body:
        yield turn_of("system", body["system"])
    for message in body["messages"]:
        if message["role"] == "assistant":
            calls = [
                (b["id"], b["name"], json.dumps(b["input"]))
                for b in message["content"]
                if b["type"] == "tool_use"
            ]
            yield turn_of("assistant", message["content"], calls=calls)
            continue
        for is_result, blocks in itertools.groupby(message["content"], lambda b: b["type"] == "tool_result"):
            if is_result:
                yield from (turn_of("tool", b["content"], call_id=b["tool_use_id"]) for b in blocks)
            else:
                yield turn_of("user", list(blocks))


def nested(value):
    """Every JSON object within a value."""
    found = []
    json.loads(json.dumps(value), object_hook=lambda each: found.append(each) or each)
    return found


def sign(*parts):
    def unmarked(pairs):
        return {key: value for key, value in pairs if key != "cache_control"}

    plain = json.loads(json.dumps(parts), object_pairs_hook=unmarked)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def claude_signature(body, messages, thinking):
    return sign(body["model"], body.get("system"), body.get("tools"), messages, thinking)


def schema_faults(name, schema, model):
    """What OpenAI, llama.cpp and Gemini refuse in a tool's schema."""
    if "properties" not in schema or schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}:
        yield f"Invalid schema for function {name!r}: the top needs properties, and can have no alternatives."
    for part in nested(schema):
        if part.get("type") == "array" and "items" not in part:
            yield f"Invalid schema for function {name!r}: array schema missing items."
        if isinstance(pattern := part.get("pattern"), str) and not re.fullmatch(r"\^[^\\]*\$", pattern):
            yield "JSON schema conversion failed: Pattern must start with '^' and end with '$'"
        bounds = (part.get(key) for key in ("minLength", "maxLength", "minItems", "maxItems"))
        if any(isinstance(bound, int) and bound >= 2000 for bound in bounds):
            yield "Failed to initialize samplers: failed to parse grammar"
        if "gemini" in model and (unknown := part.keys() & UNKNOWN_TO_GEMINI):
            yield f"Unknown name {min(unknown)!r} at 'tools[0].function_declarations[0].parameters'"


def common_faults(request):
    body, turns = request.body, request.turns
    if "temperature" in body and re.match(NO_TEMPERATURE, request.model):
        yield "Unsupported value: 'temperature' is not supported with this model."
    if body.get("tools") == []:
        yield "Invalid 'tools': empty array."
    if request.api != "anthropic" and len(request.tools) > 128:
        yield "Invalid 'tools': array too long. Expected an array with maximum length 128."
    if len(set(request.tool_names)) < len(request.tools):
        yield "Tool names must be unique."
    for name in request.tool_names + [name for turn in turns for _, name, _ in turn.calls]:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
            yield f"Invalid tool name {name!r}: it must match ^[a-zA-Z0-9_-]{{1,64}}$."
    for tool in request.tools:
        schema = tool.get("parameters", tool.get("input_schema"))
        if schema.get("type") != "object":
            yield f"Invalid schema for function {tool['name']!r}: it must be of type object."
        yield from schema_faults(tool["name"], schema, request.model)
    if all(turn.role == "system" for turn in turns):
        yield "At least one message is required."
    waiting = []
    for turn in [*turns, Turn("end", "end")]:
        if turn.role == "tool":
            if turn.call_id in waiting:
                waiting.remove(turn.call_id)
            else:
                yield f"No tool call found for the result {turn.call_id!r}."
            continue
        if waiting:
            yield f"Each tool call must be followed by its result; these are not: {waiting}."
        waiting = [call_id for call_id, _, _ in turn.calls]
        if len(set(waiting)) < len(waiting) or not all(waiting):
            yield "Tool call ids must be present and unique."
        if not (turn.text.strip() or turn.calls or turn.images):
            yield "Messages must have non-empty content."


def chat_faults(request, thought):
    body = request.body
    if "max_tokens" in body and re.match(OPENAI_REASONING, request.model):
        yield "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    if (
        request.tools
        and re.match(r"gpt-(5\.[6-9]|[6-9])", request.model)
        and body.get("reasoning_effort") != "none"
    ):
        yield "Function tools with reasoning_effort are not supported here. Use /v1/responses instead."
    for message in body["messages"]:
        if message["role"] == "tool" and turn_of("tool", message["content"]).images:
            yield "Only user messages may hold pictures."
        for position, call in enumerate(message.get("tool_calls", ())):
            if len(call["id"]) > 40:
                yield "Invalid tool call id: string too long."
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                yield "invalid tool call arguments"
            model, thinking = thought.get(call["id"], (None, None))
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if "gemini" in request.model:
                expected = sign(thinking) if model == request.model else "skip_thought_signature_validator"
                if position == 0 and signature != expected:
                    yield "Function call is missing a valid thought_signature."
            elif signature:
                yield "Unknown parameter: 'extra_content'."
            elif model == request.model and not message.get("reasoning_content"):
                yield "The reasoning_content of a tool call must be passed back."
            elif model == request.model and message["reasoning_content"].strip() not in ("", thinking):
                yield "The reasoning_content was altered."


def responses_faults(request, thought):
    items = request.body["input"]
    if request.body.get("max_output_tokens", 16) < 16:
        yield "Invalid 'max_output_tokens': expected a value >= 16."
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if len(item.get("call_id", "")) > 64:
            yield "Invalid 'call_id': string too long."
        if item.get("type") == "reasoning":
            if item.get("encrypted_content") != sign(request.model, item["id"]):
                yield f"The encrypted content for item {item['id']} could not be verified."
            if "id" not in following:
                yield f"Item {item['id']} was provided without its required following item."
        if "id" in following and following.get("call_id") in thought and "id" not in item:
            yield f"Item {following['id']} was provided without its required 'reasoning' item."


def claude_faults(request, thought):
    body, messages = request.body, request.body["messages"]
    version = request.headers.get("anthropic-version")
    if version not in ("2023-06-01", "2026-10-21"):
        yield "anthropic-version: a valid version is required."
    if "max_tokens" not in body:
        yield "max_tokens: Field required"
    if "temperature" in body and (version == "2026-10-21" or body["temperature"] > 1):
        yield "temperature: not permitted"
    if messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        yield "The conversation must begin and end with a user message."
    blocks = list(nested([body.get("system"), messages]))
    if sum("cache_control" in block for block in blocks) > 4:
        yield "A maximum of 4 blocks may be marked for caching."
    if any(block.get("type") == "text" and not block.get("text", "x").strip() for block in blocks):
        yield "Text content blocks must contain non-whitespace text."
    for block in blocks:
        if block.get("type") == "tool_reference" and block["tool_name"] not in request.tool_names:
            yield f"Tool reference {block['tool_name']!r} not found in available tools."
        kinds = {part["type"] for part in block["content"]} if block.get("type") == "tool_result" else set()
        if "tool_reference" in kinds and len(kinds) > 1:
            yield "Tool definitions/code execution functions cannot be mixed with other content."
    if request.tools and all(tool.get("defer_loading") for tool in request.tools):
        yield "At least one tool must have defer_loading=false."
    uses = [block for message in messages for block in message["content"] if block["type"] == "tool_use"]
    if uses and not request.tools:
        yield "Requests which include tool_use or tool_result blocks must define tools."
    if len({use["id"] for use in uses}) < len(uses):
        yield "tool_use ids must be unique."
    if not all(re.fullmatch(r"[a-zA-Z0-9_-]+", use["id"]) and isinstance(use["input"], dict) for use in uses):
        yield "tool_use: the id must match ^[a-zA-Z0-9_-]+$ and the input must be an object."
    for index, message in enumerate(messages):
        for block in message["content"]:
            if block["type"] == "thinking" and (
                "cache_control" in block
                or block.get("signature") != claude_signature(body, messages[:index], block["thinking"])
            ):
                yield f"messages.{index}: Invalid `signature` in `thinking` block, or its prefix has changed."
    # Dropping a turn's thinking is allowed only once the prefix that it was tied to has changed.
    if len(messages) > 1 and not any(block["type"] == "thinking" for block in messages[-2]["content"]):
        prefix = claude_signature(body, messages[:-2], "")
        if any(thought.get(block.get("id"), [None])[0] == prefix for block in messages[-2]["content"]):
            yield "An assistant message that uses a tool must start with its `thinking` block."


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


# The three streams yield events. TEXT marks where the text goes, and CLOSING where a stream may break.
TEXT, CLOSING = object(), object()


def chat_delta(delta, finish=None):
    return {
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    }


def chat_stream(request, answer, calls, number):
    gemini = "gemini" in request.model
    yield chat_delta({"role": "assistant", "content": ""})
    if answer.thinking and not gemini:
        yield from (chat_delta({"reasoning_content": half}) for half in halves(answer.thinking))
    yield TEXT, lambda piece: chat_delta({"content": piece})
    for index, (call_id, name, arguments) in enumerate(calls):
        call = {
            "index": index,
            "id": call_id,
            "type": "function",
            "function": {"name": name, "arguments": ""},
        }
        if gemini and answer.thinking and index == 0:
            call["extra_content"] = {"google": {"thought_signature": sign(answer.thinking)}}
        yield chat_delta({"tool_calls": [call]})
        for half in halves(arguments):
            yield chat_delta({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    yield CLOSING, {"error": {"message": "The server had an error.", "type": "server_error"}}
    done = "tool_calls" if calls and not gemini else "stop"
    yield chat_delta({}, {"done": done, "length": "length", "refused": "content_filter"}[answer.stop])
    if request.body.get("stream_options", {}).get("include_usage"):
        yield {"choices": [], "usage": openai_usage(answer, "prompt_tokens", "completion_tokens")}
    yield "[DONE]"


def openai_usage(answer, input_key, output_key):
    details = {"cached_tokens": answer.cached_tokens}
    return {input_key: answer.input_tokens, output_key: answer.output_tokens, f"{input_key}_details": details}


def responses_stream(request, answer, calls, number):
    def done(**item):
        return {"type": "response.output_item.done", "item": item}

    yield {"type": "response.created", "response": {"status": "in_progress", "error": None}}
    if answer.thinking:
        wanted = "reasoning.encrypted_content" in request.body.get("include", ())
        secret = sign(request.model, f"rs_{number}") if wanted else None
        yield done(type="reasoning", id=f"rs_{number}", summary=[], encrypted_content=secret)
    yield TEXT, lambda piece: {"type": "response.output_text.delta", "delta": piece}
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        yield done(type="message", id=f"msg_{number}", role="assistant", status="completed", content=content)
    for index, (call_id, name, arguments) in enumerate(calls):
        yield {"type": "response.function_call_arguments.delta", "delta": arguments}
        yield done(
            type="function_call", id=f"fc_{number}_{index}", call_id=call_id, name=name, arguments=arguments
        )
    yield (
        CLOSING,
        {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Failed."}}},
    )
    reason = {"length": "max_output_tokens", "refused": "content_filter"}.get(answer.stop)
    usage = openai_usage(answer, "input_tokens", "output_tokens")
    response = {"usage": usage, "incomplete_details": reason and {"reason": reason}}
    yield {"type": "response.incomplete" if reason else "response.completed", "response": response}


def claude_stream(request, answer, calls, number):
    index = -1

    def start(**block):
        nonlocal index
        index += 1
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(**fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    def stop():
        return {"type": "content_block_stop", "index": index}

    fresh = answer.input_tokens - answer.cached_tokens
    usage = {"input_tokens": fresh, "cache_read_input_tokens": answer.cached_tokens, "output_tokens": 1}
    yield {"type": "message_start", "message": {"id": f"msg_{number}", "role": "assistant", "usage": usage}}
    yield {"type": "ping"}
    if answer.thinking:
        yield start(type="thinking", thinking="", signature="")
        yield from (delta(type="thinking_delta", thinking=half) for half in halves(answer.thinking))
        signature = claude_signature(request.body, request.body["messages"], answer.thinking)
        yield delta(type="signature_delta", signature=signature)
        yield stop()
    yield start(type="text", text="")
    yield TEXT, lambda piece: delta(type="text_delta", text=piece)
    yield stop()
    for call_id, name, arguments in calls:
        yield start(type="tool_use", id=call_id, name=name, input={})
        yield from (delta(type="input_json_delta", partial_json=half) for half in halves(arguments))
        yield stop()
    yield CLOSING, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    reason = {"done": "tool_use" if calls else "end_turn", "length": "max_tokens", "refused": "refusal"}[
        answer.stop
    ]
    usage = {"input_tokens": None, "output_tokens": answer.output_tokens}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


FAULTS = {"chat": chat_faults, "responses": responses_faults, "anthropic": claude_faults}
STREAMS = {"chat": chat_stream, "responses": responses_stream, "anthropic": claude_stream}


class ModelStandIn:
    def __init__(self, *, api_key=None, tls=None):
        self.api_key = api_key
        """If set, any other key is refused."""
        self.requests = []
        self.respond = lambda request: "Hello from the model."
        self._tls = tls
        self._queue = deque()
        self._numbers = itertools.count(1)
        self._thought = {}

    async def __aenter__(self):
        app = web.Application(client_max_size=32 * 2**20)
        for path in PATHS:
            app.router.add_post(path, self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._tls).start()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def script(self, *answers):
        self._queue.extend(answers)

    @property
    def refusals(self):
        return [request.refused for request in self.requests if request.refused]

    async def _handle(self, http):
        port = http.transport.get_extra_info("peername")[1]
        raw = await http.read()
        at = time.monotonic()
        request = Request(PATHS[http.path], json.loads(raw), raw, http.headers, at, port)
        self.requests.append(request)
        answer = self._refusal(request) or (self._queue.popleft() if self._queue else self.respond(request))
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, Failure):
            return failure_response(request.api, answer)
        if isinstance(answer, str):
            answer = Answer(answer)
        if isinstance(answer, Answer) and answer.delay:
            await asyncio.sleep(answer.delay)
        response = web.StreamResponse(headers={"content-type": "text/event-stream; charset=utf-8"})
        with contextlib.suppress(ConnectionError):
            await response.prepare(http)
            if isinstance(answer, Events):
                await response.write(b"".join(map(frame, answer.events)))
            else:
                await self._stream(http, response, request, answer)
        return response

    def _refusal(self, request):
        header, prefix = ("x-api-key", "") if request.api == "anthropic" else ("authorization", "Bearer ")
        if self.api_key and request.headers.get(header) != prefix + self.api_key:
            request.refused = f"Incorrect API key provided: {request.headers.get(header)}"
            return Failure(401, request.refused)
        faults = itertools.chain(common_faults(request), FAULTS[request.api](request, self._thought))
        request.refused = next(faults, None)
        return request.refused and Failure(400, request.refused)

    async def _stream(self, http, response, request, answer):
        number = next(self._numbers)
        calls = [
            (
                given[0] if given else f"call_{number}_{index}",
                name,
                args if isinstance(args, str) else json.dumps(args),
            )
            for index, (name, args, *given) in enumerate(answer.calls)
        ]
        if answer.thinking and calls:
            claude = request.api == "anthropic"
            owner = claude_signature(request.body, request.body["messages"], "") if claude else request.model
            self._thought[calls[0][0]] = (owner, answer.thinking)
        cut = False
        for event in STREAMS[request.api](request, answer, calls, number):
            mark, value = event if isinstance(event, tuple) else (None, event)
            if mark is TEXT:
                await stream_text(response, answer, value)
                cut = answer.break_after is not None
            elif mark is CLOSING and (answer.breaks or cut):
                if answer.breaks == "error":
                    await response.write(frame(value))
                elif answer.breaks == "drop":
                    http.transport.close()
                return
            elif mark is None and not cut:
                await response.write(frame(value))


async def stream_text(response, answer, event_for):
    async def send(text):
        for start in range(0, len(text), answer.chunk):
            piece = text[start : start + answer.chunk]
            await response.write(frame(event_for(piece)))
            if answer.duration:
                await asyncio.sleep(answer.duration * len(piece) / len(answer.text))

    text = answer.text[: answer.break_after]
    await send(text[: answer.pause_after])
    if answer.pause_after is not None:
        await (answer.resume or asyncio.Event()).wait()
        await send(text[answer.pause_after :])


def frame(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
    return f"{name}data: {data}\n\n".encode()


def failure_response(api, failure):
    body = failure.body
    if isinstance(body, bytes):
        return web.Response(status=failure.status, body=body, headers=failure.headers)
    if isinstance(body, str):
        kind = "invalid_request_error" if failure.status < 500 else "api_error"
        body = {"error": {"type": kind, "message": body}} | ({"type": "error"} if api == "anthropic" else {})
    return web.json_response(body, status=failure.status, headers=failure.headers)
