"""Many MCP servers behind one port, each with the tools that it is given. Streamable HTTP, 2025-06-18, no session."""

from aiohttp import web
from aiohttp.test_utils import TestServer


class CatalogueStandIn:
    def __init__(self, servers):
        """`servers` has the `tools` of each by name, as `tools/list` gives them."""
        self.servers = servers
        self.calls = []
        """(server, tool, arguments) for each call."""
        self.respond = lambda tool, arguments: f"{tool} ran."

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/{server}", self._handle)
        self._server = TestServer(app)
        await self._server.start_server(access_log=None)
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    def entries(self, **keys):
        """The content of `.mcp.json`."""
        return {
            "mcpServers": {
                name: {"url": str(self._server.make_url(f"/{name}"))} | keys for name in self.servers
            }
        }

    async def _handle(self, request):
        name, message = request.match_info["server"], await request.json()
        if "id" not in message:
            return web.Response(status=202)
        match message["method"], message.get("params"):
            case "initialize", _:
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": name, "version": "1"}}
                answer = {"result": {"protocolVersion": "2025-06-18", **about}}
            case "tools/list", _:
                answer = {"result": {"tools": self.servers[name]["tools"]}}
            case "tools/call", {"name": tool, **rest}:
                self.calls.append((name, tool, rest.get("arguments")))
                text = self.respond(tool, rest.get("arguments"))
                answer = {"result": {"content": [{"type": "text", "text": text}]}}
            case _:
                answer = {"error": {"code": -32601, "message": "Method not found"}}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], **answer})


def reading(name, description, **properties):
    """A tool that only reads."""
    schema = {"type": "object", "properties": properties}
    return {
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": True},
    }
