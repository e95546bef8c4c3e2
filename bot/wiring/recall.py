"""Joins recall, and chooses its embedder."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from bot.embedded.download import download_lock, run_script
from bot.settings import Settings
from bot.wiring.parts import Parts
from core.base.concurrency import Background
from core.base.errors import WatchbillError
from core.base.findings import Finding
from core.base.network import trust_cure
from core.chat.commands import Command
from core.memory import knowledge
from core.memory.recall import Embedder, EmbeddingModel, Recall, tools
from core.memory.recall.backlog import Backlog
from core.memory.recall.reindex import reindex
from core.memory.recall.store import count_unembedded
from core.memory.recall.tool_search import ToolSearch
from core.models import DEFAULT_BASE_URLS, Endpoint
from core.models.endpoints import checked
from core.workspaces.secrets.settings import reveal

log = logging.getLogger(__name__)

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_DOWNLOADED = (_WEIGHTS[0], _TOKENIZER)


def wire(parts: Parts) -> None:
    stack = AsyncExitStack()
    recall = Recall(parts.db, embedder_for(parts.settings, stack))
    parts.shared.recall = recall
    tools.register(parts.registry, recall)
    parts.registry.add_command(
        Command("reindex", "Embed this workspace's memory again", partial(reindex, recall))
    )
    parts.registry.implicit_tools.append(ToolSearch(parts.db, recall.embedder).offer)
    knowledge.register(parts.registry, parts.chat, parts.secret_variables)
    parts.registry.request_listeners.append(recall.expect)

    @asynccontextmanager
    async def service() -> AsyncIterator[None]:
        async with stack, Background() as background:
            background.start(
                knowledge.KnowledgeFolders(parts.db, parts.chat.workspaces, parts.audit.redactor).watch()
            )
            if recall.embedder.is_on:
                background.start(Backlog(parts.db, recall.embedder).serve())
            yield

    parts.worker_services.append(service)
    parts.examiners.append(partial(_examine, parts))


def embedder_for(settings: Settings, stack: AsyncExitStack) -> Embedder:
    """Choose the embedder. It opens nothing until it is loaded. `stack` closes that."""
    openers = {"local": partial(_open_local, settings), "openai": partial(_open_remote, settings, stack)}
    return Embedder(openers.get(settings.embedder.partition(":")[0]))


async def _open_local(settings: Settings) -> EmbeddingModel:
    name = settings.embedder.removeprefix("local:")
    folder = Path(name).expanduser()  # noqa: ASYNC240
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        models = settings.programs / "embedders"
        folder = models / name.replace("/", "--")
        # The lock is taken only if there is need, as the folder may be read-only.
        if not _is_whole(folder):
            async with download_lock(models) as lock:
                if not _is_whole(folder):
                    await _download(name, folder, lock)
    return await asyncio.to_thread(_load_local, settings.embedder, folder)


def _is_whole(folder: Path) -> bool:
    return all((folder / file).exists() for file in _DOWNLOADED)


async def _download(repository: str, folder: Path, lock: int) -> None:
    """Download the model with no progress bar: nobody waits for it, and it would draw over a terminal chat."""
    log.info("Downloading the embedder %s", repository)
    if failure := await run_script("fetch_model.py", [str(folder), repository, "0", *_DOWNLOADED], lock):
        raise WatchbillError(
            f"Could not download the embedder {repository}: {failure}\n"
            "Check the network, or set WATCHBILL_EMBEDDER to local:FOLDER, openai:NAME or off."
            + trust_cure(failure)
        )


def _load_local(name: str, folder: Path) -> EmbeddingModel:
    from core.memory.recall.local import LocalEmbeddingModel

    for weights in _WEIGHTS:
        if (folder / weights).exists():
            return LocalEmbeddingModel(name, folder / weights, folder / _TOKENIZER)
    raise WatchbillError(f"{folder} holds none of {', '.join(_WEIGHTS)}. Check WATCHBILL_EMBEDDER.")


async def _open_remote(settings: Settings, stack: AsyncExitStack) -> EmbeddingModel:
    from core.base.http import httpx_client
    from core.memory.recall.remote import RemoteEmbeddingModel

    # OpenAI's key never goes to another server.
    url, key = settings.embedder_url, settings.embedder_api_key
    if not url:
        url, key = settings.openai_base_url or DEFAULT_BASE_URLS["openai"], key or settings.openai_api_key
    try:
        endpoint = checked(
            "openai", Endpoint(url, reveal(key)), allow_insecure_http=settings.allow_insecure_http
        )
    except WatchbillError as error:
        if settings.embedder_url:
            renamed = (
                str(error).replace("OPENAI_BASE_URL", "OPENAI_URL").replace("OPENAI_", "WATCHBILL_EMBEDDER_")
            )
            raise WatchbillError(renamed) from None
        raise
    client = await httpx_client()
    return RemoteEmbeddingModel(settings.embedder, endpoint, await stack.enter_async_context(client))


async def _examine(parts: Parts) -> list[Finding]:
    async with AsyncExitStack() as stack:
        embedder = embedder_for(parts.settings, stack)
        if not embedder.is_on:
            return [Finding("Embedder", "ok", "Off: recall goes by words alone.")]
        try:
            space = await embedder.load()
        except WatchbillError as error:
            return [Finding("Embedder", "warn", f"Recall goes by words alone. {error}")]
    left = (await parts.db.rows(count_unembedded()))[0]["count"]
    return [Finding("Embedder", "ok", f"{space.name}, with {left:,} passages waiting.")]
