"""A real llama.cpp, which turns every tool's schema into a grammar and refuses a request if it cannot."""

import asyncio
import socket

import httpx
import pytest

from bot.embedded.demo import fetch_demo
from bot.embedded.download import download_lock
from bot.embedded.programs import install as install_program
from bot.settings import Settings
from bot.wiring import offline_registry
from core.models import Endpoint, ModelClient, ModelOptions, Prompt, ToolSpec, UserMessage
from core.workspaces import Workspaces
from tests.bot.embedded.programs import PROGRAMS
from tests.harness import until
from tests.models.test_schemas import AWKWARD

pytestmark = [pytest.mark.slow, pytest.mark.first, pytest.mark.timeout(1200)]

FORMATS = [
    {"model": "openai:demo", "api": "chat"},
    {"model": "openai:demo", "api": "responses"},
    "anthropic:demo",
]


@pytest.fixture
async def llama_cpp(tmp_path):
    """Yields its address and the file of its log."""
    programs = await install_program("llama.cpp", ["llama.cpp ==9222 cpu*"], PROGRAMS)
    async with download_lock(tmp_path / "demo") as lock:
        weights = await fetch_demo(tmp_path / "demo/files", lock)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--jinja --port {port} --ctx-size 16384 --parallel 1 --threads 2".split()
    with (log := tmp_path / "llama.log").open("wb") as output:
        server = await asyncio.create_subprocess_exec(
            programs / "bin/llama-server",
            "-m",
            weights,
            *options,
            stdout=output,
            stderr=output,
            env={"OMP_WAIT_POLICY": "passive"},
        )

    async def is_ready():
        try:
            async with httpx.AsyncClient(trust_env=False) as http:
                return (await http.get(f"http://127.0.0.1:{port}/health")).is_success
        except httpx.TransportError:
            return False

    try:
        await until(is_ready, 120, log.read_text)
        yield f"http://127.0.0.1:{port}", log
    finally:
        server.kill()
        await server.wait()


@pytest.fixture
async def built_in_tools(bot, model, tmp_path):
    """The tools of an agent that has them all, as they were sent to the model."""
    registry = offline_registry(Settings(), Workspaces(tmp_path))
    names = {*(tool.name for tool in registry.tools), *registry.sourced_tools}
    bot.agent("everything", tools=sorted(names))
    bot.write("default/skills/deploy.md", "---\nname: deploy\ndescription: How to deploy.\n---\nCarefully.")
    bot.workspace(
        repositories={"app": str(tmp_path)},
        teams={"channel": "slack:C0GENERAL"},
        channels=["slack:C0GENERAL"],
    )
    bot.workspace("other", teams={"channel": "slack:C0OTHER"}, channels=["slack:C0OTHER"])
    process = await bot.start(WATCHBILL_SEARXNG_URL=model.url)
    await bot.ask("hello")
    await process.stop()
    assert not names - set(model.requests[0].tool_names)
    return [ToolSpec(**tool) for tool in model.requests[0].tools]


async def test_it_takes_every_built_in_tool_on_all_three_wire_formats(built_in_tools, llama_cpp, caplog):
    url, log = llama_cpp
    tools = (*built_in_tools, ToolSpec("awkward", "A server's tool.", AWKWARD))
    prompt = Prompt("Be brief.", (UserMessage("Say OK."),), tools, temperature=0, max_tokens=1)
    endpoints = {"openai": Endpoint(f"{url}/v1"), "anthropic": Endpoint(url)}
    # It says nothing while it reads this prompt, which takes minutes on cores that other tests share.
    async with ModelClient(endpoints, silence_seconds=1200) as models:
        for options in FORMATS:
            done = await models.complete(ModelOptions.model_validate(options), prompt)
            assert done.usage.input_tokens > 50 * len(tools)
    assert "Adjusting the request" not in caplog.text
    assert "grammar" not in log.read_text().lower()
