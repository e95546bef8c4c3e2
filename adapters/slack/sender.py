"""Makes a thread show one entry of the outbox exactly once, whatever was sent before a crash.

The receipt lists the entry's messages, and notes one that is about to be made. If that note is still there
later, the send was unclear, and the thread is read before anything else is sent.
"""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from adapters.markdown import split
from adapters.slack import blocks, keys
from adapters.slack.api import Api, Json, RateLimitedError, RefusedError
from adapters.slack.markdown import disarm, settled
from core.chat import Card, Delivery, Reply

log = logging.getLogger(__name__)

_EVENT_TYPE = "watchbill_message"
_WHOLE_LIMIT = 11_000
_EDITED_LIMIT = 3_900
_UNFORMATTED_LIMIT = 2_900
_APPEND_SECONDS = 0.4
_EDIT_SECONDS = 3
_CARD_EDIT_SECONDS = 1
_STREAM_SECONDS = 240
_CLOCK_ERROR_SECONDS = 300
_STREAM_ENDED = {"message_not_in_streaming_state", "stopped_by_user"}
_MARKDOWN_REFUSED = {"invalid_blocks", "msg_blocks_too_long", "msg_blocks_too_many", "msg_too_long"}


@dataclass(frozen=True)
class _Page:
    """What one message should show."""

    index: int
    body: Json
    text: str | None
    """Its Markdown, if it can be streamed."""
    note: str
    complete: bool


@dataclass
class _Shown:
    """What this process knows a message to show. A message without one must be rewritten whole."""

    page: _Page
    began: float
    changed: float


class MessageSender:
    def __init__(self, api: Api, delivery: Delivery) -> None:
        self._api = api
        self._delivery = delivery
        self._receipt = delivery.receipt
        self._channel, self._thread_ts = keys.place(delivery.origin.conversation)
        self._shown: dict[int, _Shown] = {}

    @property
    def _parts(self) -> list[Json]:
        parts: list[Json] = self._receipt.get("parts", [])
        return parts

    async def show(self, output: Reply | Card | None, *, final: bool) -> bool:
        try:
            return await self._show(output, final=final)
        except RateLimitedError:
            return False
        except RefusedError as error:
            if (
                error.code not in _MARKDOWN_REFUSED
                or not isinstance(output, Reply)
                or "plain" in self._receipt
            ):
                raise
            log.warning("Run %d: sending without formatting. %s", self._delivery.run_id, error)
            self._receipt.update(plain=True, limit=_UNFORMATTED_LIMIT)
            return await self._show(output, final=final)

    async def _show(self, output: Reply | Card | None, *, final: bool) -> bool:
        if "sending" in self._receipt:
            await self._recover(wait=final)
        limit = self._receipt.get("limit") or (_WHOLE_LIMIT if final or self._can_stream() else _EDITED_LIMIT)
        pages = self._pages(output, limit, final=final)
        for page in pages:
            if page.index < len(self._parts):
                shown = await self._change(page, wait=final)
            else:
                shown = await self._create(page, limit, wait=final)
            if not shown:
                return False
        while final and len(self._parts) > len(pages):
            await self._delete_last()
        return True

    def _pages(self, output: Reply | Card | None, limit: int, *, final: bool) -> list[_Page]:
        if output is None:
            return []
        if isinstance(output, Card):
            return [_Page(0, blocks.card(output, self._delivery.run_id, self._mark(0)), None, "", final)]
        texts = split(disarm(output.markdown if final else settled(output.markdown)), limit)
        pages = []
        for index, text in enumerate(texts):
            last = index == len(texts) - 1
            state = "continued below" if not last else "" if final else "writing…"
            note = " · ".join(filter(None, [output.author, state]))
            plain = "plain" in self._receipt
            body = (blocks.unformatted if plain else blocks.reply)(text, note, self._mark(index))
            pages.append(_Page(index, body, None if plain else text, note, final or not last))
        return pages

    def _mark(self, index: int) -> str:
        return f"watchbill-{self._delivery.mark}-{index}"

    def _metadata(self, index: int) -> Json:
        return {"event_type": _EVENT_TYPE, "event_payload": {"id": self._mark(index)}}

    async def _call(self, method: str, *, wait: bool, **args: Any) -> Json:
        return await self._api.call(
            method, wait=wait, before=self._delivery.checkpoint, channel=self._channel, **args
        )

    def _can_stream(self) -> bool:
        requester = self._delivery.origin.requester
        has_recipient = self._thread_ts and keys.slack_id(requester) and not keys.is_bot(requester)
        methods = ("chat.startStream", "chat.stopStream")
        return bool(has_recipient) and all(map(self._api.allowance.share_left, methods))

    async def _create(self, page: _Page, limit: int, *, wait: bool) -> bool:
        """Text in progress streams; failing that it is edited; failing that it is posted when complete."""
        stream = not page.complete and page.text is not None and self._can_stream() and limit == _WHOLE_LIMIT
        if not (page.complete or stream):
            if self._api.allowance.share_left("chat.update") <= 0.5:
                return False
            self._api.allowance.spend("chat.update")  # Keeps one in hand for the last edit.
        self._receipt["sending"] = {"stream": stream, "limit": limit, "at": time.time()}
        try:
            ts = await (self._start_stream(page) if stream else self._post(page, wait=wait))
        except (RefusedError, RateLimitedError) as error:
            del self._receipt["sending"]
            if not stream:
                raise
            if isinstance(error, RefusedError):
                log.warning("Answering by edits for a minute. %s", error)
                self._api.allowance.block("chat.startStream", 60)
            return False
        self._adopt(ts)
        self._shown[page.index] = _Shown(page, time.monotonic(), time.monotonic())
        return True

    def _adopt(self, ts: str) -> None:
        sending = self._receipt.pop("sending")
        self._delivery.posted(ts)
        self._receipt["limit"] = sending["limit"]
        self._receipt["parts"] = [*self._parts, {"ts": ts, "streaming": sending["stream"]}]

    async def _start_stream(self, page: _Page) -> str:
        answer = await self._call(
            "chat.startStream",
            wait=False,
            thread_ts=self._thread_ts,
            markdown_text=page.text,
            recipient_user_id=keys.slack_id(self._delivery.origin.requester),
            recipient_team_id=self._api.identity["team_id"],
        )
        return str(answer["ts"])

    async def _post(self, page: _Page, *, wait: bool) -> str:
        answer = await self._call(
            "chat.postMessage",
            wait=wait,
            thread_ts=self._thread_ts,
            metadata=self._metadata(page.index),
            unfurl_links=False,
            unfurl_media=False,
            **page.body,
        )
        return str(answer["ts"])

    async def _change(self, page: _Page, *, wait: bool) -> bool:
        part, shown = self._parts[page.index], self._shown.get(page.index)
        if shown and shown.page.body == page.body:
            return True
        try:
            if part["streaming"] and shown and (added := _added(shown, page)) is not None:
                return await self._extend_stream(part, shown, page, added, wait=wait)
            return await self._rewrite(part, shown, page, wait=wait)
        except RefusedError as error:
            if error.code == "stopped_by_user" and not page.complete:
                self._delivery.stopped()
            if error.code in _STREAM_ENDED:
                part["streaming"] = False
                return await self._rewrite(part, None, page, wait=wait)
            if error.code != "message_not_found":
                raise
            # Someone deleted it. This part and those after it are sent anew, to keep their order.
            while len(self._parts) > page.index:
                await self._delete_last()
            return await self._create(page, self._receipt["limit"], wait=wait)

    async def _extend_stream(self, part: Json, shown: _Shown, page: _Page, added: str, *, wait: bool) -> bool:
        if page.complete:
            try:
                await self._send(page, "chat.stopStream", wait=False, **self._closing(page, added))
            except RateLimitedError:
                # The reader gets the rest now, and only the closing waits.
                if added:
                    await self._send(page, "chat.appendStream", wait=wait, markdown_text=added)
                    del self._shown[page.index]
                await self._send(page, "chat.stopStream", wait=wait, **self._closing(page, ""))
            part["streaming"] = False
        elif added:
            if time.monotonic() - shown.changed < _APPEND_SECONDS or not self._api.allowance.has_spare(
                "chat.appendStream"
            ):
                return False
            await self._send(page, "chat.appendStream", wait=False, markdown_text=added)
        return True

    def _closing(self, page: _Page, added: str) -> Json:
        return {
            "markdown_text": added or None,
            "blocks": [blocks.footer(page.note, self._mark(page.index))] if page.note else None,
            "metadata": self._metadata(page.index),
        }

    async def _rewrite(self, part: Json, shown: _Shown | None, page: _Page, *, wait: bool) -> bool:
        if not page.complete:
            pace = _CARD_EDIT_SECONDS if page.text is None else _EDIT_SECONDS
            if (shown and time.monotonic() - shown.changed < pace) or not self._api.allowance.has_spare(
                "chat.update"
            ):
                return False
        await self._end_stream(part, wait=wait)
        await self._send(page, "chat.update", wait=wait, metadata=self._metadata(page.index), **page.body)
        return True

    async def _send(self, page: _Page, method: str, *, wait: bool, **args: Any) -> None:
        """After an unclear failure, what the message shows is no longer known."""
        before = self._shown.pop(page.index, None)
        try:
            await self._call(method, wait=wait, ts=self._parts[page.index]["ts"], **args)
        except RateLimitedError:
            if before:
                self._shown[page.index] = before
            raise
        self._shown[page.index] = _Shown(page, before.began if before else time.monotonic(), time.monotonic())

    async def _end_stream(self, part: Json, *, wait: bool) -> None:
        if part["streaming"]:
            try:
                await self._call("chat.stopStream", wait=wait, ts=part["ts"])
            except RefusedError as error:
                if error.code not in (*_STREAM_ENDED, "message_not_found"):
                    raise
            part["streaming"] = False

    async def _delete_last(self) -> None:
        part = self._parts[-1]
        await self._end_stream(part, wait=True)
        self._delivery.withdrawing(part["ts"])
        with suppress(RefusedError):
            await self._call("chat.delete", wait=True, ts=part["ts"])
        self._parts.pop()
        self._shown.pop(len(self._parts), None)

    async def _recover(self, *, wait: bool) -> None:
        """Find the message of an unclear send. A stream has no mark until it stops: it is the one without."""
        wanted, found = self._mark(len(self._parts)), None
        sending = self._receipt["sending"]
        known = {part["ts"] for part in self._parts}
        for message in await own_messages(self._api, self._delivery, wait=wait):
            marks = _marks(message)
            if wanted in marks:
                found = message
                break
            recent = float(message["ts"]) > sending["at"] - _CLOCK_ERROR_SECONDS
            if sending["stream"] and recent and not (marks or message.get("files") or message["ts"] in known):
                found = message
        if found:
            self._adopt(found["ts"])
        else:
            del self._receipt["sending"]


async def own_messages(api: Api, delivery: Delivery, *, wait: bool) -> list[Json]:
    channel, thread_ts = keys.place(delivery.origin.conversation)
    # Outside a thread, an unclear send is among the channel's latest messages.
    method, pages = ("conversations.replies", 100) if thread_ts else ("conversations.history", 1)
    thread = api.pages(
        method,
        "messages",
        most=pages,
        wait=wait,
        before=delivery.checkpoint,
        channel=channel,
        ts=thread_ts,
        include_all_metadata=True,
    )
    try:
        return [message async for message in thread if api.is_own(message) and message["ts"] != thread_ts]
    except RefusedError as error:
        log.warning(
            "Run %d may show a message twice, as its thread cannot be read. %s", delivery.run_id, error
        )
        return []


def _added(shown: _Shown, page: _Page) -> str | None:
    """What a stream lacks, or None if appending cannot get there."""
    before, now = shown.page.text, page.text
    if before is None or now is None or time.monotonic() - shown.began > _STREAM_SECONDS:
        return None
    if now.startswith(before):
        return now[len(before) :]
    return "" if before.rstrip() == now.rstrip() else None


def _marks(message: Json) -> set[str]:
    """Slack may drop metadata, so a block carries the mark too."""
    marks = {block.get("block_id", "") for block in message.get("blocks", ())}
    marks.add(message.get("metadata", {}).get("event_payload", {}).get("id", ""))
    return {mark for mark in marks if mark.startswith("watchbill-")}
