"""The faults. Each returns when it is over, and they overlap."""

import asyncio
import fcntl
import os
import signal
from contextlib import suppress
from dataclasses import replace
from functools import partial

import psutil
import psycopg
import redis.asyncio

from bot.embedded.paths import lock_file
from tests.harness import until
from tests.standins.discord_rest import CALLBACK, MESSAGE, MESSAGES
from tests.standins.model import Failure

LEASE_SECONDS = 3
_WAIT_SECONDS = 150
_AIM_SECONDS = 30
_SLACK_WRITES = ("chat.update", "chat.startStream", "chat.appendStream", "chat.stopStream", "chat.delete")
_SLACK_OTHERS = ("conversations.replies", "conversations.history", "users.info", "chat.postEphemeral")
_DISCORD_WRITES = (("PATCH", MESSAGE), ("POST", MESSAGE + "/threads"), ("POST", CALLBACK))
_DISCORD_OTHERS = (("GET", MESSAGES), ("GET", MESSAGE), ("GET", "/guilds/{guild_id}/members/{user_id}"))

# Every holder of a run gets the same number, no commit checks it, and a step may be journalled twice.
_UNFENCE = """
DO $$ BEGIN EXECUTE format('CREATE OR REPLACE FUNCTION hold_run(%s) RETURNS void LANGUAGE sql AS %L',
                           pg_get_function_arguments('hold_run'::regproc), ''); END $$;
CREATE FUNCTION same_fence() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.fence = 2; RETURN NEW; END';
CREATE TRIGGER same_fence BEFORE UPDATE OF fence ON runs FOR EACH ROW EXECUTE FUNCTION same_fence();
CREATE FUNCTION overwrite_step() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN DELETE FROM journal WHERE (run_id, step) = (NEW.run_id, NEW.step); RETURN NEW; END';
CREATE TRIGGER overwrite_step BEFORE INSERT ON journal FOR EACH ROW EXECUTE FUNCTION overwrite_step();
"""


async def switch_off_fencing(cluster):
    async with await psycopg.AsyncConnection.connect(cluster.install.env["DATABASE_URL"]) as connection:
        await connection.execute(_UNFENCE)


class Faults:
    def __init__(self, cluster, mind):
        self._cluster, self._mind = cluster, mind
        self._slack, self._discord = (cluster.platforms[name].standin for name in ("slack", "discord"))
        self._servers = {"postgres": asyncio.Lock(), "valkey": asyncio.Lock()}
        self.kinds = {
            "gateway killed": partial(self._kill, "gateway"),
            "gateway frozen": partial(self._freeze, "gateway"),
            "worker killed": partial(self._kill, "worker"),
            "worker killed as its model answers": partial(self._kill, "worker", after=0.03),
            "worker frozen": partial(self._freeze, "worker"),
            "worker frozen as it asks its model": partial(self._freeze, "worker", after=0),
            "worker frozen as its model answers": partial(self._freeze, "worker", after=0.03),
            "PostgreSQL restarted": partial(self._restart, "postgres", signal.SIGINT),
            "PostgreSQL shut down immediately": partial(self._restart, "postgres", signal.SIGQUIT),
            "Valkey killed": partial(self._restart, "valkey", signal.SIGKILL),
            "Valkey flushed": self._flush,
            "Slack's sockets dropped": self._drop_slack,
            "Discord's sockets dropped": self._drop_discord,
            "Slack 429": partial(self._fail_slack, retry_after=1),
            "Slack 500": self._fail_slack,
            "Slack 500 after storing": partial(self._fail_slack, after_storing=True),
            "Discord 429": partial(self._fail_discord, status=429),
            "Discord 500": self._fail_discord,
            "Discord 500 after storing": partial(self._fail_discord, after_storing=True),
            "model 429": partial(self._fail_model, Failure(429, "Slow down.", {"retry-after": "1"})),
            "model 500": partial(self._fail_model, Failure(500)),
            "model's stream dropped": self._break_stream,
            "tool's connection dropped after it ran": self._drop_tool,
        }

    async def _victim(self, role, after, chance):
        """With `after`, the next worker to ask the model, up to so many seconds later: when it has most to lose."""
        seats = [seat for seat in self._cluster.seats if seat.role == role]
        asking = asyncio.get_running_loop().create_future()

        async def notice(request, answer):
            if not asking.done():
                asking.set_result(request.headers["Authorization"].removeprefix("Bearer key-of-"))
                await asyncio.sleep(0 if after else 0.1)
            return answer

        if after is not None:
            self._mind.mishaps.append(notice)
            with suppress(TimeoutError):
                async with asyncio.timeout(_AIM_SECONDS):
                    name = await asking
                await asyncio.sleep(chance.uniform(0, after))
                seats = [seat for seat in seats if seat.name == name and seat.ready] or seats
        seat = await until(
            lambda: (ready := [s for s in seats if s.ready]) and chance.choice(ready), _WAIT_SECONDS
        )
        seat.ready = False
        return seat

    async def _kill(self, role, chance, after=None):
        seat = await self._victim(role, after, chance)
        seat.killed = True
        await seat.process.kill()

    async def _freeze(self, role, chance, after=None):
        seat = await self._victim(role, after, chance)
        seat.process.signal(signal.SIGSTOP)
        await asyncio.sleep(LEASE_SECONDS + chance.uniform(2, 4))
        seat.process.signal(signal.SIGCONT)
        seat.ready = True

    async def _restart(self, name, how, chance):
        """The lock keeps the server's keeper from starting it again too soon."""
        async with self._servers[name]:
            await until(partial(self._answers, name), _WAIT_SECONDS)
            with lock_file(self._cluster.folder / "servers" / name / "control.lock") as lock:
                await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
                os.kill(pid := self._cluster.server_pid(name), how)
                await until(lambda: not psutil.pid_exists(pid), _WAIT_SECONDS)
                await asyncio.sleep(chance.uniform(0, LEASE_SECONDS + 1))
            await until(partial(self._answers, name), _WAIT_SECONDS)

    async def _answers(self, name):
        env = self._cluster.install.env
        with suppress(psycopg.OperationalError, redis.RedisError):
            if name == "postgres":
                await (await psycopg.AsyncConnection.connect(env["DATABASE_URL"])).close()
                return True
            async with redis.asyncio.from_url(env["REDIS_URL"]) as valkey:
                return await valkey.ping()
        return False

    async def _flush(self, chance):
        async with (
            self._servers["valkey"],
            redis.asyncio.from_url(self._cluster.install.env["REDIS_URL"]) as valkey,
        ):
            await valkey.flushall()

    async def _drop_slack(self, chance):
        await until(lambda: self._slack.sockets, _WAIT_SECONDS)
        self._slack.drop_sockets()

    async def _drop_discord(self, chance):
        await until(lambda: self._discord.sockets.links, _WAIT_SECONDS)
        await self._discord.sockets.drop(resumable=chance.random() < 0.5)

    async def _fail_slack(self, chance, **how):
        """The next posts fail, and the next calls of some other methods."""
        for method in ("chat.postMessage", *chance.sample(_SLACK_WRITES, 2), chance.choice(_SLACK_OTHERS)):
            self._slack.fail(method, times=chance.randint(1, 2), **how)

    async def _fail_discord(self, chance, **how):
        for operation in (("POST", MESSAGES), chance.choice(_DISCORD_WRITES), chance.choice(_DISCORD_OTHERS)):
            self._discord.fail(*operation, times=chance.randint(1, 2), **how)

    async def _fail_model(self, failure, chance):
        """At times often enough in a row that someone has to press Retry."""
        self._mind.mishaps += [lambda request, answer: failure] * chance.choice([1, 3, 12])

    async def _break_stream(self, chance):
        def cut(request, answer):
            return replace(answer, breaks="drop", break_after=len(answer.text) // 2)

        self._mind.mishaps += [cut] * chance.randint(1, 4)

    async def _drop_tool(self, chance):
        self._cluster.tools.after_running = "drop"
