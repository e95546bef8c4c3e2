"""A stand-in for a user's Ollama: its list of models, and pulls from a registry of one model."""

import json

from aiohttp import web

from bot.embedded.ollama import RECOMMENDED


class OllamaStandin:
    def __init__(self):
        self.models = {}
        self.pulled = []
        self.last_step = {"status": "success"}
        self.app = web.Application()
        self.app.router.add_get("/api/version", self.version)
        self.app.router.add_get("/api/tags", self.tags)
        self.app.router.add_post("/api/show", self.show)
        self.app.router.add_post("/api/pull", self.pull)

    def add(self, name, *capabilities, **fields):
        self.models[name] = {"name": name, "size": 1000, "capabilities": capabilities, **fields}

    async def version(self, request):
        return web.json_response({"version": "0.24.0"})

    async def tags(self, request):
        listed = [{k: v for k, v in model.items() if k != "capabilities"} for model in self.models.values()]
        return web.json_response({"models": listed})

    async def show(self, request):
        name = (await request.json())["model"]
        if model := self.models.get(name if ":" in name else f"{name}:latest"):
            return web.json_response(
                {key: model[key] for key in ("capabilities", "template", "parameters") if key in model}
            )
        return web.json_response({"error": f"model '{name}' not found"}, status=404)

    async def pull(self, request):
        name = (await request.json())["model"]
        self.pulled.append(name)
        steps = [{"status": "pulling manifest"}]
        if name == RECOMMENDED:
            layer = {"status": "pulling 85e4", "digest": "sha256:85e4", "total": 1000}
            steps += [layer, {**layer, "completed": 1000}, self.last_step]
        else:
            steps.append({"error": "pull model manifest: file does not exist"})
        if steps[-1] == {"status": "success"}:
            self.add(name, "completion", "tools")
        return web.Response(text="".join(json.dumps(step) + "\n" for step in steps))
