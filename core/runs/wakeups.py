"""Tells a worker that there is work, through arq. Only a hint: a lost one costs a sweep's wait."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, Self

import arq
from arq.worker import func
from redis.exceptions import RedisError

from core.base.concurrency import Background, together
from core.base.errors import UnavailableError, WatchbillError
from core.base.network import trust_cure

log = logging.getLogger(__name__)

_POLL_SECONDS = 2
_EXPIRY_SECONDS = 30


def _encode(job: dict[str, Any]) -> bytes:
    return json.dumps(job).encode()


def _queue(surface: str) -> str:
    return f"watchbill:{surface}"


class Waker(Protocol):
    def wake(self, surface: str) -> None:
        """Tell a worker that a run is due."""

    async def listen(self, surface: str, nudge: Callable[[], bool]) -> None:
        """Have `nudge` called for each wake-up that falls to this process."""


class Wakeups:
    def __init__(self, url: str) -> None:
        # Left alone, redis-py takes any trusted certificate, whoever it is for.
        tls = {"ssl_check_hostname": "ssl_cert_reqs=none" not in url} if url.startswith("rediss:") else {}
        try:
            self._redis: arq.ArqRedis = arq.ArqRedis.from_url(url, socket_connect_timeout=2, **tls)
        except ValueError:
            raise WatchbillError("REDIS_URL must begin with redis://, rediss:// or unix://.") from None
        self._redis.job_serializer = _encode
        self._local: dict[str, Callable[[], bool]] = {}
        self._unsent: set[str] = set()
        self._sending = asyncio.Lock()
        self._background = Background()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._background.__aexit__()
        await self._redis.aclose(close_connection_pool=True)

    async def check(self) -> None:
        try:
            await self._redis.ping()
        except (RedisError, OSError) as error:
            raise UnavailableError(
                f"Valkey is out of reach, so work starts up to 1 s late. Check REDIS_URL. {error}"
                + trust_cure(error)
            ) from error

    def wake(self, surface: str) -> None:
        """Tell a worker that a run is due.

        A worker in this process that has room is told directly. A burst shares its jobs.
        """
        nudge = self._local.get(surface)
        if not (nudge and nudge()) and surface not in self._unsent:
            self._unsent.add(surface)
            self._background.start(self._enqueue(surface))

    async def _enqueue(self, surface: str) -> None:
        async with self._sending:
            self._unsent.discard(surface)
            try:
                job = await self._redis.enqueue_job(
                    "wake", _queue_name=_queue(surface), _expires=_EXPIRY_SECONDS
                )
                if job:
                    await self._redis.publish(_queue(surface), job.job_id)
            except (RedisError, OSError) as error:
                log.debug("No wake-up sent: %s", error)

    async def listen(self, surface: str, nudge: Callable[[], bool]) -> None:
        """Call `nudge` for each wake-up that falls to this process, until cancelled."""
        self._local[surface] = nudge
        reachable = True
        try:
            while True:
                try:
                    await self.check()
                    reachable = True
                    await self._take_jobs(surface, nudge)
                except (RedisError, OSError):
                    await asyncio.sleep(1)
                except UnavailableError as error:
                    if reachable:
                        log.warning("%s", error)
                    reachable = False
                    await asyncio.sleep(1)
        finally:
            del self._local[surface]

    async def _take_jobs(self, surface: str, nudge: Callable[[], bool]) -> None:
        async def wake(_context: dict[Any, Any]) -> None:
            nudge()

        worker = arq.Worker(
            [func(wake, name="wake")],  # type: ignore[arg-type]
            queue_name=_queue(surface),
            redis_pool=self._redis,
            handle_signals=False,
            job_timeout=1,
            keep_result=0,
            log_results=False,
            poll_delay=_POLL_SECONDS,
            job_serializer=_encode,
            job_deserializer=json.loads,
        )

        async def skip_the_poll() -> None:
            async with self._redis.pubsub(ignore_subscribe_messages=True) as announcements:
                await announcements.subscribe(_queue(surface))
                async for announcement in announcements.listen():
                    await worker.start_jobs([announcement["data"]])

        try:
            await together(worker.main(), skip_the_poll())
        finally:
            # arq shields a job's last steps, which would then meet a closed connection.
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await asyncio.gather(*worker.tasks.values(), return_exceptions=True)
