"""Tasks that end with their owner."""

import asyncio
import logging
from collections.abc import Coroutine, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar, overload
from weakref import WeakValueDictionary

T = TypeVar("T")
U = TypeVar("U")
log = logging.getLogger(__name__)


@overload
async def together(first: Coroutine[Any, Any, T], second: Coroutine[Any, Any, U], /) -> tuple[T, U]: ...
@overload
async def together(*work: Coroutine[Any, Any, T]) -> tuple[T, ...]: ...
async def together(*work: Coroutine[Any, Any, Any]) -> tuple[Any, ...]:
    """Await them all, like a task group, but raise the first exception as itself: runs steer by exception type."""
    tasks = [asyncio.create_task(item) for item in work]
    try:
        return tuple(await asyncio.gather(*tasks))
    except BaseException:
        await cancel(*tasks)
        raise


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@contextmanager
def cancellable() -> Iterator[None]:
    """Raise a cancellation that the block has swallowed, or a loop around it would never end.

    Python 3.11's `asyncio.wait_for` can lose one, and psycopg turns one into an error if the connection is lost too.
    """
    task = asyncio.current_task()
    before = task.cancelling() if task else 0
    try:
        yield
    finally:
        if task and task.cancelling() > before:
            raise asyncio.CancelledError


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Return when the event is set or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class Background:
    """Work that nobody awaits. A failure is logged, and leaving the block cancels what is left."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel(*self._tasks)

    def start(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            log.error("Background work failed", exc_info=error)


class KeyedLocks:
    """A lock for each key, which is forgotten when nobody holds or awaits it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())
