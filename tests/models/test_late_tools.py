"""Tools that a result loads leave the front of the prompt as it was."""

from dataclasses import replace

import pytest

from core.models import AssistantMessage, Endpoint, ModelOptions, ToolCall, ToolResult, dialects, history
from core.models.responses import ResponsesExchange
from tests.models.support import ASK_WITH_TOOLS, CHAT, CLAUDE, LOOKUP, RESPONSES
from tests.standins.model import Failure

LOADED = replace(
    ASK_WITH_TOOLS,
    tools=(replace(LOOKUP, name="a.b"), LOOKUP, replace(LOOKUP, name="bees")),
    messages=(
        *ASK_WITH_TOOLS.messages,
        AssistantMessage("", (ToolCall("one", "lookup", "{}"), ToolCall("two", "lookup", "{}"))),
        ToolResult("one", "Loaded.", loads=("bees", "gone", "a.b")),
        ToolResult("two", "Loaded again.", loads=("bees",)),
    ),
)
LATE = ["bees", history.wire_name("a.b")]


@pytest.mark.parametrize("model", [CHAT, RESPONSES, ModelOptions(model="anthropic:claude-3-5-haiku-latest")])
async def test_a_server_that_has_no_late_tools_gets_them_last(models, server, model):
    await models.complete(model, LOADED)
    (request,) = server.requests
    assert request.tool_names == ["lookup", *LATE]
    assert request.tool_results == ["Loaded.", "Loaded again."]


async def test_anthropic_gets_references_unless_a_gateway_refuses_them(models, server):
    server.script(Failure(400, "tools.1.defer_loading: Extra inputs are not permitted"))
    await models.complete(CLAUDE, LOADED)
    first, second = server.requests
    assert [tool.get("defer_loading") for tool in first.tools] == [None, True, True]
    one, two = first.body["messages"][-1]["content"]
    assert one["content"] == [{"type": "tool_reference", "tool_name": name} for name in LATE]
    assert two["content"] == [{"type": "text", "text": "Loaded again."}]
    assert b"defer_loading" not in second.raw
    assert second.tool_results == ["Loaded.", "Loaded again."]
    assert not server.refusals


def test_openai_gets_them_in_an_item_after_the_results():
    dialect = dialects.guess(RESPONSES, Endpoint("https://api.openai.com/v1", "key"), "")
    body = ResponsesExchange(RESPONSES.model, dialect).request(history.fitted(LOADED, RESPONSES, dialect))
    assert [tool["name"] for tool in body["tools"]] == ["lookup"]
    *_, one, two, added = body["input"]
    assert (one["call_id"], two["call_id"]) == ("one", "two")
    assert (added["type"], added["role"]) == ("additional_tools", "developer")
    assert [tool["name"] for tool in added["tools"]] == LATE
