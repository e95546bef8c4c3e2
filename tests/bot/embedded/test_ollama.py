import json
import shutil
import socket

import httpx
import pytest
from aiohttp.test_utils import TestServer
from httpx_sse import aconnect_sse
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input

from bot.embedded import demo
from bot.embedded.ollama import RECOMMENDED, LocalModel, best, local_model
from bot.embedded.ollama_api import InstalledModel, host_url
from core.base.errors import WatchbillError
from core.models import Endpoint, ModelClient, ModelOptions, Prompt, UserMessage
from tests.bot.embedded.ollama_standin import OllamaStandin
from tests.bot.embedded.processes import family, gone, server, until
from tests.bot.embedded.programs import PROGRAMS
from tests.models.support import endpoints


@pytest.fixture
async def theirs():
    standin = OllamaStandin()
    async with TestServer(standin.app) as running:
        standin.host = f"127.0.0.1:{running.port}"
        yield standin


@pytest.fixture
def choose(theirs, tmp_path):
    async def choose(name=None, typed=None):
        with create_pipe_input() as keyboard, create_app_session(input=keyboard):
            keyboard.send_text(typed or "")
            async with local_model(tmp_path, name, host=theirs.host, interactive=typed is not None) as model:
                return model

    return choose


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (None, "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("::", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        (' "gpu.example:9000" ', "http://gpu.example:9000"),
        ("gpu.example:80", "http://gpu.example"),
        ("[::1]", "http://[::1]:11434"),
        ("https://gpu.example/ollama/", "https://gpu.example/ollama"),
        ("http://gpu.example:9000/v1", "http://gpu.example:9000"),
    ],
)
def test_ollama_host_is_read_as_people_write_it(host, url):
    assert host_url(host) == url


@pytest.mark.parametrize("host", ["gpu:port", "gpu:99999", "ftp://gpu"])
def test_a_bad_ollama_host_is_named(host):
    with pytest.raises(WatchbillError, match="OLLAMA_HOST"):
        host_url(host)


def test_the_largest_model_that_fits_is_best():
    models = [InstalledModel(f"m{size}", size, frozenset({"completion"})) for size in (2, 40, 7, 20)]
    assert [best(models, memory) for memory in (1, 16, 100)] == ["m2", "m7", "m40"]


async def test_the_users_own_local_model_with_tools_is_preferred(theirs, choose, tmp_path):
    theirs.add("embed:latest", "embedding", "tools", size=9000)
    theirs.add("plain:latest", "completion", size=8000)
    theirs.add("big:cloud", "completion", "tools", size=7000, remote_host="https://cloud.example")
    theirs.add("handy:latest", "completion", "tools")
    assert await choose() == LocalModel(f"http://{theirs.host}/v1", "handy:latest", demo=False)
    assert (await choose("plain")).name == "plain"
    assert not theirs.pulled
    assert not list(tmp_path.iterdir())
    with pytest.raises(WatchbillError, match="embed is not a chat model"):
        await choose("embed")


async def test_the_offered_model_is_pulled_once_and_not_asked_about_again(theirs, choose, capsys):
    assert (await choose(typed="what\n\n")).name == RECOMMENDED
    shown = capsys.readouterr().err
    assert all(text in shown for text in ("2.5 GB", "often wrong", "Type 1 or 2"))
    assert (await choose(typed="2\n")).name == RECOMMENDED
    assert theirs.pulled == [RECOMMENDED]


async def test_the_demo_is_remembered_only_when_somebody_chose_it(theirs, choose, capsys):
    theirs.add("watchbill-demo:latest", "completion", "tools", template=demo.TEMPLATE)
    assert (await choose()).demo
    assert "often wrong" in capsys.readouterr().err
    with pytest.raises(WatchbillError, match="No model was chosen"):
        await choose(typed="\x03")
    assert (await choose(typed="2\n")).demo
    assert (await choose(typed="1\n")).demo


async def test_a_demo_model_with_another_template_is_fetched_again(theirs, choose, monkeypatch):
    async def offline(*_):
        raise WatchbillError("It is being fetched.")

    monkeypatch.setattr(demo, "fetch_demo", offline)
    theirs.add(
        "watchbill-demo:latest", "completion", "tools", template="{{ range .Tools }}{{ .Function }}{{ end }}"
    )
    with pytest.raises(WatchbillError, match="being fetched"):
        await choose("demo")


async def test_a_model_keeps_its_own_temperature_unless_the_prompt_sets_one(theirs, choose, model):
    theirs.add(
        "handy:latest", "completion", parameters="top_k        20\ntemperature        0.7\ntop_p        0.8"
    )
    local = await choose()
    model.respond = lambda _: "Hello."
    endpoint = Endpoint(endpoints(model)["openai"].base_url, temperatures={local.name: local.temperature})
    async with ModelClient({"local": endpoint}) as client:
        for name, temperature in ((local.name, None), (local.name, 0), ("demo", None)):
            prompt = Prompt("", (UserMessage("Hi"),), temperature=temperature)
            await client.complete(ModelOptions(model=f"local:{name}"), prompt)
    assert [json.loads(request.raw).get("temperature") for request in model.requests] == [0.7, 0, None]
    assert json.loads(model.requests[-1].raw)["model"] == "watchbill-demo"


async def test_if_the_offered_model_cannot_be_had_the_demo_answers_and_the_offer_stands(theirs, choose):
    theirs.add("watchbill-demo:latest", "completion", "tools", template=demo.TEMPLATE)
    theirs.last_step = {"error": "no route to host"}
    assert (await choose(typed="1\n")).demo
    theirs.last_step = {"status": "success"}
    assert (await choose(typed="1\n")).name == RECOMMENDED


@pytest.mark.parametrize(
    ("name", "last_step", "cause"),
    [
        ("misspelt", {}, "file does not exist"),
        (RECOMMENDED, {"error": "no space left on device"}, "no space left"),
        (RECOMMENDED, {"status": "verifying sha256 digest"}, "it stopped before the end"),
    ],
)
async def test_a_failed_pull_gives_its_cause_and_a_way_out(theirs, choose, name, last_step, cause):
    theirs.last_step = last_step
    with pytest.raises(WatchbillError, match=rf"(?s)could not download {name}: .*{cause}.*WATCHBILL_MODEL"):
        await choose(name)


async def stream(model, *turns, system="You are a helpful assistant."):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
    body = {
        "model": model.name,
        "messages": [{"role": "system", "content": system}, *messages],
        "stream": True,
        "temperature": 0,
    }
    async with (
        httpx.AsyncClient(timeout=300, trust_env=False) as client,
        aconnect_sse(client, "POST", f"{model.base_url}/chat/completions", json=body) as source,
    ):
        choices = [json.loads(e.data)["choices"][0] async for e in source.aiter_sse() if e.data != "[DONE]"]
    assert len(choices) > 2
    return "".join(choice["delta"].get("content", "") for choice in choices), choices[-1]["finish_reason"]


def answers(model):
    try:
        return httpx.get(f"{model.base_url}/models", trust_env=False).is_success
    except httpx.TransportError:
        return False


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_the_real_demo_model_streams_a_conversation_and_outlives_a_killed_ollama(tmp_path):
    data_dir = tmp_path / "my data"
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        where = {"programs_dir": PROGRAMS, "host": f"127.0.0.1:{silent.getsockname()[1]}"}
        async with (
            local_model(data_dir, None, **where) as model,
            local_model(data_dir, "demo", **where) as same,
        ):
            assert model.demo
            assert same == model and model.temperature == 0
            tool = {"type": "function", "function": {"name": "ping", "description": "Ping a host."}}
            body = {
                "messages": [{"role": "user", "content": "Hi"}],
                "tools": [tool],
                "_debug_render_only": True,
            }
            async with httpx.AsyncClient(timeout=300, trust_env=False) as client:
                chat = model.base_url.replace("/v1", "/api/chat")
                rendered = (
                    await client.post(chat, json={"model": model.name, "stream": False, **body})
                ).json()
            assert (
                '"name":"ping","description":"Ping a host."' in rendered["_debug_info"]["rendered_template"]
            )
            turns = "What is the capital of France?", "The capital of France is Paris.", "And of Italy?"
            text, reason = await stream(model, *turns)
            assert ("Rome" in text, "<|" in text, reason) == (True, False, "stop")

            first, *runners = family(server(data_dir, "ollama"))
            assert runners
            first.kill()
            await gone(first, *runners)
            await until(lambda: answers(model))
            text, _ = await stream(model, "What is your name?", system="Your name is Marvin.")
            assert "Marvin" in text
            processes = family(server(data_dir, "ollama"))
    await gone(*processes)
    shutil.rmtree(data_dir)
