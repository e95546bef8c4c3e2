"""Ollama's own HTTP API, as far as it takes to find, pull and import models."""

import asyncio
import hashlib
import json
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from bot.embedded.progress import progress
from core.base.errors import WatchbillError
from core.base.http import httpx_client

DEFAULT_PORT = 11434


def host_url(host: str | None) -> str:
    """Read OLLAMA_HOST as Ollama does: the scheme, the host and the port may each be left out."""
    text = (host or "").strip().strip("\"'").strip()
    try:
        url = httpx.URL(text if "://" in text else f"ollama://{'[::]' if text == '::' else text}")
        if url.scheme == "ollama":
            url = url.copy_with(scheme="http", port=url.port or DEFAULT_PORT)
        if url.scheme not in ("http", "https") or not 0 <= (url.port or 0) < 65536:
            raise httpx.InvalidURL("no such scheme or port")
    except httpx.InvalidURL as error:
        raise WatchbillError(
            f"OLLAMA_HOST is not an address ({error}). Write it as HOST:PORT or http://HOST:PORT."
        ) from error
    # A server's "listen everywhere" means this machine to a client.
    if url.host in ("", "0.0.0.0", "::"):
        url = url.copy_with(host="127.0.0.1")
    return str(url).rstrip("/").removesuffix("/v1")


@dataclass(frozen=True)
class InstalledModel:
    name: str
    size_bytes: int
    capabilities: frozenset[str]


@dataclass(frozen=True)
class ModelDetails:
    capabilities: frozenset[str]
    template: str
    temperature: float | None
    """What its makers have set."""


@asynccontextmanager
async def connect(url: str) -> AsyncIterator["Ollama"]:
    # Checking a large download or converting weights is minutes of silence.
    timeout = httpx.Timeout(600, connect=2)
    async with await httpx_client(base_url=url, timeout=timeout) as client:
        yield Ollama(url, client)


@dataclass(frozen=True)
class Ollama:
    url: str
    client: httpx.AsyncClient

    async def answers(self) -> bool:
        try:
            return "version" in (await self.client.get("/api/version", timeout=2)).json()
        except (httpx.HTTPError, ValueError, TypeError):
            return False

    async def installed(self) -> list[InstalledModel]:
        """List the installed models, without cloud models, which would send conversations off the machine."""
        async with self._request("list its models", "GET", "/api/tags") as response:
            listed = json.loads(await response.aread())["models"] or []
        local = [model for model in listed if not model.get("remote_host")]
        abilities = await asyncio.gather(*(self.capabilities(model["name"]) for model in local))
        return [
            InstalledModel(model["name"], model["size"], able or frozenset())
            for model, able in zip(local, abilities, strict=True)
        ]

    async def capabilities(self, name: str) -> frozenset[str] | None:
        """What a model can do, or None if it is not installed."""
        details = await self.details(name)
        return details.capabilities if details else None

    async def details(self, name: str) -> ModelDetails | None:
        """None if the model is not installed."""
        request = self._request(f"look up {name}", "POST", "/api/show", allow=404, json={"model": name})
        async with request as response:
            if response.status_code == 404:
                return None
            shown = json.loads(await response.aread())
        temperature = re.search(r"^temperature +(\d+(\.\d+)?)$", shown.get("parameters", ""), re.MULTILINE)
        return ModelDetails(
            frozenset(shown.get("capabilities", ["completion"])),
            shown.get("template", ""),
            float(temperature[1]) if temperature else None,
        )

    async def pull(self, name: str) -> None:
        layers: dict[str, tuple[int, int]] = {}
        with progress(f"Downloading {name} with Ollama") as advance:
            async for step in self._steps(f"download {name}", "/api/pull", {"model": name}):
                if "digest" in step:
                    layers[step["digest"]] = step.get("completed", 0), step.get("total", 0)
                    advance(*map(sum, zip(*layers.values(), strict=True)))

    async def create(self, name: str, files: Iterable[Path], recipe: dict[str, Any]) -> None:
        """Import weights. They go over the wire, so Ollama needs no access to our folders."""
        digests = {}
        for file in files:
            digest = digests[file.name] = await asyncio.to_thread(_digest, file)
            async with self._request(
                f"store {file.name}", "POST", f"/api/blobs/{digest}", content=_read(file)
            ):
                pass
        async for _ in self._steps(
            f"import {name}", "/api/create", {"model": name, "files": digests, **recipe}
        ):
            pass

    async def _steps(self, action: str, path: str, body: dict[str, Any]) -> AsyncIterator[dict[str, Any]]:
        step: dict[str, Any] = {}
        async with self._request(action, "POST", path, json=body) as response:
            async for line in response.aiter_lines():
                step = json.loads(line)
                if "error" in step:
                    raise _failure(action, step["error"])
                yield step
        if step.get("status") != "success":
            raise _failure(action, "it stopped before the end")

    @asynccontextmanager
    async def _request(
        self, action: str, method: str, path: str, allow: int | None = None, **body: Any
    ) -> AsyncIterator[httpx.Response]:
        try:
            async with self.client.stream(method, path, **body) as response:
                if not response.is_success and response.status_code != allow:
                    await response.aread()
                    raise _failure(action, f"{response.status_code} {response.text[:300]}")
                yield response
        except (httpx.HTTPError, json.JSONDecodeError) as error:
            raise _failure(action, repr(error)) from error


def _failure(action: str, cause: str) -> WatchbillError:
    return WatchbillError(
        f"Ollama could not {action}: {cause}\n"
        "Check the model's name, the network and the free disk space, then try again. "
        "Or set WATCHBILL_MODEL to another model, or give a vendor's API key."
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


async def _read(path: Path) -> AsyncIterator[bytes]:
    with await asyncio.to_thread(path.open, "rb") as file:
        while chunk := await asyncio.to_thread(file.read, 1 << 20):
            yield chunk
