"""An MCP server whose tools only record their calls.

`tools.json` in its folder lists them by name, each with `read_only` and `results`: texts by a word that the arguments
hold, or by "" for any call. Every call adds a line to the file `calls`.
"""

import json
import sys
from pathlib import Path

from mcp import types
from mcp.server.mcpserver import MCPServer


def entry(folder, tools, **keys):
    """Write the tools down, and return the server's entry for .mcp.json."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tools.json").write_text(json.dumps(tools))
    return {"command": sys.executable, "args": [__file__, str(folder)], "deferred": False} | keys


def calls(folder):
    path = folder / "calls"
    return [tuple(json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []


class Server(MCPServer):
    def __init__(self, folder):
        super().__init__("scripted")
        self.folder = folder

    @property
    def tools(self):
        return json.loads((self.folder / "tools.json").read_text())

    async def list_tools(self):
        return [
            types.Tool(
                name=name,
                description=name.replace("_", " "),
                input_schema={"type": "object", "properties": tool.get("properties", {})},
                annotations=types.ToolAnnotations(read_only_hint=tool.get("read_only", False)),
            )
            for name, tool in self.tools.items()
        ]

    async def call_tool(self, name, arguments, context=None):
        with (self.folder / "calls").open("a") as record:
            record.write(json.dumps([name, arguments]) + "\n")
        results = self.tools[name].get("results", {})
        text = next((text for word, text in results.items() if word in json.dumps(arguments)), "Done.")
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])


if __name__ == "__main__":
    Server(Path(sys.argv[1])).run()
