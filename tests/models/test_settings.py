import asyncio
import ssl
import subprocess
import sys
from dataclasses import replace

import jsonschema
import pytest
import trustme
from pydantic import BaseModel, ValidationError

from core.base.errors import WatchbillError
from core.models import DEFAULT_BASE_URLS, Endpoint, ModelClient, ModelError, ModelOptions, default_model
from core.models.dialects import guess
from tests.models.support import ASK, ASK_WITH_TOOLS, CHAT, KEY, endpoints
from tests.standins.model import ModelStandIn


class Workspace(BaseModel):
    agent: ModelOptions


@pytest.mark.parametrize("value", ["local:org/name:8b", {"model": "local:org/name:8b", "vision": False}])
def test_a_model_is_a_string_or_a_mapping_for_editors_too(value):
    jsonschema.validate({"agent": value}, Workspace.model_json_schema())
    agent = Workspace(agent=value).agent
    assert (agent.provider, agent.name) == ("local", "org/name:8b")


@pytest.mark.parametrize("value", ["gpt-4o", "openai:", "ollama:qwen3", {"model": "qwen3:8b"}])
def test_a_name_without_a_provider_shows_the_forms(value):
    with pytest.raises(ValidationError, match="write openai:NAME"):
        Workspace(agent=value)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"agent": value}, Workspace.model_json_schema())


@pytest.mark.parametrize("keys", [{"api_key": "k"}, {"extra_body": {"stream": False}}, {"api": "chat"}])
def test_options_that_cannot_work_are_refused(keys):
    with pytest.raises(ValidationError):
        ModelOptions(model="anthropic:x", **keys)


def test_reading_options_loads_no_http_stack():
    code = "import sys, core.models; sys.exit(bool({'httpx', 'aiohttp'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("url", "key", "refused"),
    [
        ("http://models.example/v1", KEY, True),
        ("HTTP://192.0.2.1/v1", KEY, True),
        ("http://localhost.example/v1", KEY, True),
        ("http://user:pass@models.example/v1", "", True),
        ("http://models.example/v1", "", False),
        ("https://models.example/v1", KEY, False),
        ("http://localhost:8000/v1", KEY, False),
        ("http://[::1]:8000/v1", KEY, False),
    ],
)
def test_a_key_is_refused_over_plain_http_to_another_machine(url, key, refused):
    ModelClient({"openai": Endpoint(url, key)}, allow_insecure_http=refused)
    if refused:
        with pytest.raises(WatchbillError, match="WATCHBILL_ALLOW_INSECURE_HTTP"):
            ModelClient({"openai": Endpoint(url, key)})


@pytest.mark.parametrize(
    ("endpoint", "variable"),
    [
        (Endpoint("localhost:8000/v1"), "OPENAI_BASE_URL"),
        (Endpoint("http://localhost:port/v1"), "OPENAI_BASE_URL"),
        (Endpoint("https://models.example", f"“{KEY}”"), "OPENAI_API_KEY"),
    ],
)
def test_a_mistyped_endpoint_names_its_variable_and_not_the_key(endpoint, variable):
    with pytest.raises(WatchbillError, match=variable) as caught:
        ModelClient({"openai": endpoint})
    assert KEY not in f"{caught.value}{endpoint!r}"


async def test_stray_whitespace_and_slashes_do_no_harm(server):
    async with ModelClient({"openai": Endpoint(f" {server.url}/v1/\n", f"{KEY}\r\n")}) as models:
        assert (await models.complete(CHAT, ASK)).stop == "done"


@pytest.mark.parametrize(
    ("name", "api"),
    [
        (default_model("openai"), "responses"),
        ("openai:gpt-4.1", "chat"),
        ("openai:gpt-5.3-chat-latest", "chat"),
    ],
)
def test_openais_own_reasoning_models_use_responses(name, api):
    assert guess(ModelOptions(model=name), Endpoint(DEFAULT_BASE_URLS["openai"]), "").api == api


@pytest.mark.parametrize(
    ("name", "version", "temperature", "limit"),
    [
        ("openai:gpt-4.1", "2023-06-01", 1.5, {"max_tokens": 50}),
        ("openai:o3", "2023-06-01", None, {"max_completion_tokens": 1000}),
        ("anthropic:claude-haiku-4-5", "2023-06-01", 1, {"max_tokens": 50}),
        ("anthropic:claude-haiku-4-5", "2026-10-21", None, {"max_tokens": 50}),
        ("anthropic:claude-opus-4-7", "2023-06-01", None, {"max_tokens": 1000}),
    ],
)
async def test_known_models_get_what_they_accept_at_once(server, name, version, temperature, limit):
    async with ModelClient(endpoints(server), anthropic_version=version) as models:
        await models.complete(
            ModelOptions(model=name, max_tokens=1000), replace(ASK, temperature=1.5, max_tokens=50)
        )
    [request] = server.requests
    assert request.body.get("temperature") == temperature
    assert limit.items() <= request.body.items()


async def test_extra_fields_reach_the_server(server, models):
    model = ModelOptions(model="openai:gpt-6-luna", api="chat", extra_body={"reasoning_effort": "none"})
    await models.complete(model, ASK_WITH_TOOLS)
    assert server.requests[0].body["reasoning_effort"] == "none"


async def test_the_proxy_variables_apply_to_other_machines_only(server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    # The stand-in is the proxy: it answers for whichever host is asked for.
    async with ModelStandIn() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        async with ModelClient(
            endpoints(server) | {"openai": Endpoint("http://models.invalid/v1")}
        ) as models:
            await models.complete(CHAT, ASK)
            await models.complete(ModelOptions(model="local:tiny"), ASK)
    assert [request.headers["host"] for request in proxy.requests] == ["models.invalid"]
    assert len(server.requests) == 1


async def test_a_private_certificate_is_trusted_only_through_the_ca_variable(tmp_path, monkeypatch):
    authority = trustme.CA()
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with ModelStandIn(tls=tls) as server:
        async with ModelClient(endpoints(server), sleep=lambda _: asyncio.sleep(0)) as models:
            with pytest.raises(ModelError, match="could not be reached"):
                await models.complete(CHAT, ASK)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        async with ModelClient(endpoints(server)) as models:
            await models.complete(CHAT, ASK)
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", ["demo", "Demo:latest", "watchbill-demo", "watchbill-demo:latest"])
def test_the_demo_model_is_known_by_each_of_its_names(name):
    assert ModelOptions(model=f"local:{name}").name == "watchbill-demo"
    assert ModelOptions(model=f"openai:{name}").name == name
