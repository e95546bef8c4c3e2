"""A model that needs no account: which Ollama serves it, and which model it is."""

import os
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from bot.embedded import demo
from bot.embedded.ollama_api import InstalledModel, Ollama, connect, host_url
from bot.embedded.paths import explained, make_folder
from bot.embedded.progress import notice
from bot.embedded.server_folder import ServerFolder
from bot.embedded.shared_server import Launch, shared
from bot.network import NETWORK_VARIABLES
from core.base.errors import WatchbillError
from core.models.options import DEMO_MODEL, LOCAL_CONTEXT_TOKENS, served_name

# It calls tools well for its size. Newer models of that size score higher, but only by thinking before each
# answer, which takes minutes on a CPU, and Ollama is reported to lose calls that they make while thinking.
RECOMMENDED = "qwen3:4b-instruct-2507-q4_K_M"
OFFER = """\
No model is set up. Watchbill can run one on this machine, with no account:
  1. Qwen3 4B Instruct: good enough for simple work. A 2.5 GB download; needs about 6 GB of memory.
  2. Granite 4.0 350M: quick, and enough to try Watchbill, but often wrong. A 710 MB download.
For the best answers, set ANTHROPIC_API_KEY or OPENAI_API_KEY instead."""
DEMO_NOTICE = (
    "Using a very small demo model, which is often wrong. For real work, set "
    f"ANTHROPIC_API_KEY, OPENAI_API_KEY or WATCHBILL_MODEL=local:{RECOMMENDED} (2.5 GB)."
)


@dataclass(frozen=True)
class LocalModel:
    base_url: str
    name: str
    demo: bool
    temperature: float | None = None
    """The model's own. Ollama's OpenAI API ignores it, and takes 1 for a request that names none."""


@asynccontextmanager
async def local_model(
    data_dir: Path,
    name: str | None,
    *,
    programs_dir: Path | None = None,
    host: str | None = None,
    interactive: bool = False,
) -> AsyncIterator[LocalModel]:
    """Yield an installed model behind an OpenAI-compatible URL: `name`, or one that we choose or ask for."""
    async with AsyncExitStack() as stack:
        ollama = await stack.enter_async_context(connect(host_url(host)))
        if not await ollama.answers():
            if host:
                notice("No Ollama answers at OLLAMA_HOST, so Watchbill runs its own.")
            url = await stack.enter_async_context(shared(_OwnOllama(), data_dir, programs_dir))
            ollama = await stack.enter_async_context(connect(url))
        name = name or best(await ollama.installed(), psutil.virtual_memory().total)
        if name:
            yield await _provide(ollama, name, data_dir)
            return
        # A real model is found again by being installed, so only the choice of the demo needs a record.
        chose_demo = data_dir / "demo/chosen"
        if not interactive or chose_demo.exists():
            yield await _provide(ollama, "demo", data_dir)
            return
        choice = await _ask()
        try:
            model = await _provide(ollama, choice, data_dir)
        except WatchbillError as error:
            if choice == "demo":
                raise
            # The two come from different hosts, and a network may let only one through.
            notice(f"{error}\nGoing on with the demo model. The next start asks again.")
            model = await _provide(ollama, "demo", data_dir)
        if choice == "demo":
            with explained(data_dir):
                make_folder(chose_demo.parent)
                chose_demo.touch()
        yield model


def best(models: Sequence[InstalledModel], memory_bytes: int) -> str | None:
    """Choose a chat model with tools: the largest that leaves half the memory free."""

    def merit(model: InstalledModel) -> tuple[bool, bool, int]:
        fits = model.size_bytes <= memory_bytes / 2
        return "tools" in model.capabilities, fits, model.size_bytes if fits else -model.size_bytes

    chat = [model for model in models if "completion" in model.capabilities and not _is_demo(model.name)]
    return max(chat, key=merit).name if chat else None


def _is_demo(name: str) -> bool:
    return served_name(f"local:{name}") == DEMO_MODEL


async def _provide(ollama: Ollama, name: str, data_dir: Path) -> LocalModel:
    if _is_demo(name):
        notice(DEMO_NOTICE)
        await demo.install_demo(ollama, data_dir)
        name = DEMO_MODEL
    details = await ollama.details(name)
    if details is None:
        await ollama.pull(name)
        details = await ollama.details(name)
    if details is None or "completion" not in details.capabilities:
        raise WatchbillError(f"{name} is not a chat model. Try WATCHBILL_MODEL=local:{RECOMMENDED}.")
    return LocalModel(f"{ollama.url}/v1", name, name == DEMO_MODEL, details.temperature)


async def _ask() -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    notice(OFFER)
    session = PromptSession[str]("Which one? [1] ", output=create_output(sys.stderr))
    choices = {"": RECOMMENDED, "1": RECOMMENDED, "2": "demo"}
    try:
        while (answer := (await session.prompt_async(handle_sigint=False)).strip(" .")) not in choices:
            notice("Type 1 or 2.")
    except (EOFError, KeyboardInterrupt):
        raise WatchbillError("No model was chosen. Start again to choose, or set WATCHBILL_MODEL.") from None
    return choices[answer]


class _OwnOllama:
    name = "ollama"
    # The CUDA builds are gigabytes. Whoever has a GPU is better served by their own Ollama.
    specs: Sequence[str] = ("ollama >=0.13 cpu*",)

    def prepare(self, site: ServerFolder, address: str | None, lock: int) -> Launch:
        if address is None:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = f"http://127.0.0.1:{probe.getsockname()[1]}"
        env = {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
        env |= {
            "OLLAMA_HOST": address,
            "OLLAMA_CONTEXT_LENGTH": str(LOCAL_CONTEXT_TOKENS),
            "OLLAMA_NO_CLOUD": "1",
        }
        # Threads that spin while they wait make it twenty times slower once anything else wants a core.
        env["OMP_WAIT_POLICY"] = "passive"
        return Launch(address, [f"{site.prefix}/bin/ollama", "serve"], env)

    def answers(self, site: ServerFolder, address: str) -> bool:
        try:
            # Plain HTTP: `verify` only spares loading certificates at every try.
            return httpx.get(f"{address}/api/version", trust_env=False, verify=False).is_success
        except httpx.HTTPError:
            return False
