import json

import pytest

from core.engine.tools import Tool
from core.memory.recall import Embedder
from core.memory.recall.tool_search import ToolSearch
from tests.standins.mcp_catalogue import CatalogueStandIn, reading
from tests.standins.model import Answer

NAMESPACE = {"type": "string", "description": "The tenant whose workloads are meant."}
SERVERS = {
    "cluster": {"tools": [reading("listPods", "Show what runs.", namespace=NAMESPACE)]},
    "wikipedia": {"tools": [reading("read.article", "Fetch one entry of the encyclopedia.")]},
    "trains": {"tools": [reading("tickets", "查询火车余票")]},
    "bulk": {
        "tools": [reading(f"lever_{n}", f"Pull lever number {n} of row r{n // 20}.") for n in range(200)]
    },
}


def find(query, limit=1):
    return "find_tools", {"query": query, "limit": limit}


@pytest.fixture
async def catalogue(bot):
    async with CatalogueStandIn(SERVERS) as catalogue:
        bot.agent("ops", tools=list(SERVERS))
        bot.write("default/.mcp.json", json.dumps(catalogue.entries()))
        yield catalogue


async def test_only_hits_are_loaded_the_thread_keeps_them_and_the_oldest_go_at_the_limit(
    bot, model, catalogue
):
    model.script(
        Answer(calls=[find("list the pods"), find("xylophone")]),
        Answer(calls=[("cluster_listPods", {"namespace": "shop"})]),
        "Two pods.",
    )
    await bot.start()
    thread = await bot.ask("what runs?")
    first, second, _ = model.requests
    assert first.tool_names == ["find_tools"]
    assert "bulk, cluster, trains, wikipedia" in first.tools[0]["description"]
    assert second.tool_names == ["find_tools", "cluster_listPods"]
    assert second.tool_results[1].startswith("No tool matches")
    assert catalogue.calls == [("cluster", "listPods", {"namespace": "shop"})]

    model.script(Answer(calls=[find(f"r{row}", 500) for row in range(10)]), "Many.")
    await bot.ask("and the levers?", thread_ts=thread)
    kept, full = model.requests[-2:]
    assert kept.tool_names == second.tool_names
    assert len(full.tool_names) == 128
    assert {"find_tools", "bulk_lever_199"} <= set(full.tool_names)
    assert "cluster_listPods" not in full.tool_names
    assert not model.refusals


async def test_more_tools_than_a_provider_takes_are_searched_even_if_none_is_deferred(bot, model, catalogue):
    bot.write("default/.mcp.json", json.dumps(catalogue.entries(deferred=False)))
    bot.workspace(models={"agent": "anthropic:claude-sonnet-5-5"})
    model.script(
        Answer(thinking="Which one?", calls=[find("bulk_lever_99")]),
        Answer(thinking="That one.", calls=[("bulk_lever_99", {})]),
        "Pulled.",
    )
    await bot.start(ANTHROPIC_API_KEY="sk-ant-test")
    thread = await bot.ask("pull lever 99")
    first, second, _ = model.requests
    assert len(first.tools) == 101
    assert {"cluster_listPods", "trains_tickets", "find_tools"} <= set(first.tool_names)
    assert second.tools[:-1] == first.tools
    assert (second.tools[-1]["name"], second.tools[-1]["defer_loading"]) == ("bulk_lever_99", True)
    assert "Pulled." in bot.texts(thread)[-1]
    assert not model.refusals


class Meanings:
    """Knows that a container is a pod, and nothing else."""

    name, is_local = "meanings", True

    def __init__(self):
        self.embedded = []

    async def embed(self, texts):
        self.embedded += texts
        return [[1, 0] if "Pods" in text or "containers" in text else [0, 1] for text in texts]


async def test_tools_are_found_by_parts_of_names_by_parameters_in_any_script_and_by_meaning(db):
    tools = [
        Tool(f"{server}_{tool['name']}", tool["description"], tool["inputSchema"], None, group=server)
        for server, listed in SERVERS.items()
        for tool in listed["tools"]
    ]
    by_words = ToolSearch(db, Embedder(None))
    for query, name in {
        "POD": "cluster_listPods",
        "tenants": "cluster_listPods",
        "wiki": "wikipedia_read.article",
        "火车票": "trains_tickets",
        "lever, bulk_lever_7": "bulk_lever_7",
    }.items():
        assert (await by_words.search(query, tools))[0].name == name
    for query in ("containers", " ", "'; --\0"):
        assert await by_words.search(query, tools) == []

    meanings = Meanings()

    async def open_model():
        return meanings

    embedder = Embedder(open_model)
    await embedder.load()
    search = ToolSearch(db, embedder)
    assert (await search.search("containers", tools))[0].name == "cluster_listPods"
    meanings.embedded.clear()
    assert (await search.search("wiki", tools))[0].name == "wikipedia_read.article"
    assert meanings.embedded == ["wiki"]
