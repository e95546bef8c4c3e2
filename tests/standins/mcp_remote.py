"""A remote MCP server with sessions, and the authorization server that guards it, on one loopback port.

It insists on PKCE and the registered redirect URI, takes each code once, and ends a grant whose refresh token
is used twice.
"""

import asyncio
import base64
import hashlib
import json
import secrets

from aiohttp import web
from yarl import URL

TOOLS = [
    {"name": "whoami", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
    {"name": "deploy", "inputSchema": {"type": "object"}},
]


class RemoteStandIn:
    def __init__(self, *, guarded=False, registers=True):
        self.guarded, self.registers = guarded, registers
        self.sessions, self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}, {}
        self.spent = {}
        self.calls = []
        """(tool, account) for each call that ran."""
        self.arguments = []
        """Those of each call that ran."""
        self.after_running = None
        """An HTTP status, or `drop`, in place of the next call's result."""
        self.holds = {}
        """Events that calls wait for before they answer, by their arguments as JSON."""
        self.scopes = []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/mcp", self._mcp)
        app.router.add_get("/.well-known/oauth-protected-resource/mcp", self._resource)
        app.router.add_get("/.well-known/oauth-authorization-server", self._metadata)
        app.router.add_post("/register", self._register)
        app.router.add_get("/authorize", self._authorize)
        app.router.add_post("/token", self._token)
        app.router.add_post("/revoke", self._revoke)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.issuer = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.issuer}/mcp"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _mcp(self, request):
        account = self.access.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if self.guarded and not account:
            challenge = f'Bearer resource_metadata="{self.issuer}/.well-known/oauth-protected-resource/mcp"'
            return web.Response(status=401, headers={"WWW-Authenticate": challenge})
        message, session = await request.json(), request.headers.get("Mcp-Session-Id")

        def answer(result, **options):
            return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result}, **options)

        if message["method"] == "initialize":
            self.sessions[session := secrets.token_hex()] = account
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "remote", "version": "1"}}
            return answer(about | {"protocolVersion": "2025-06-18"}, headers={"Mcp-Session-Id": session})
        if self.sessions.get(session, "nobody") != account:
            return web.Response(status=404 if session else 400)
        if "id" not in message:
            return web.Response(status=202)
        if message["method"] == "tools/list":
            return answer({"tools": TOOLS})
        self.calls.append((message["params"]["name"], account))
        self.arguments.append(message["params"].get("arguments"))
        if hold := self.holds.get(json.dumps(self.arguments[-1])):
            await hold.wait()
        fault, self.after_running = self.after_running, None
        if fault == "drop":
            request.transport.abort()
        elif fault:
            return web.Response(status=fault)
        return answer({"content": [{"type": "text", "text": f"done as {account}"}]})

    async def _resource(self, _):
        return web.json_response({"resource": self.url, "authorization_servers": [self.issuer]})

    async def _metadata(self, _):
        paths = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
        paths |= {"registration": "register"} if self.registers else {}
        return web.json_response(
            {f"{name}_endpoint": f"{self.issuer}/{path}" for name, path in paths.items()}
            | {
                "issuer": self.issuer,
                "response_types_supported": ["code"],
                "grant_types_supported": ["authorization_code", "refresh_token"],
                "code_challenge_methods_supported": ["S256"],
                "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
            }
        )

    async def _register(self, request):
        client = await request.json() | {
            "client_id": secrets.token_hex(8),
            "token_endpoint_auth_method": "none",
        }
        self.clients[client["client_id"]] = client
        return web.json_response(client, status=201)

    async def _authorize(self, request):
        """The cookie `account` says who is signed in here. Without it, the person refuses."""
        query = request.query
        client = self.clients.get(query["client_id"], {"redirect_uris": []})
        if query["redirect_uri"] not in client["redirect_uris"] or query["code_challenge_method"] != "S256":
            raise web.HTTPBadRequest
        outcome = {"error": "access_denied"}
        if account := request.cookies.get("account"):
            outcome = {"code": secrets.token_hex()}
            self.codes[outcome["code"]] = account, dict(query)
            self.scopes.append(query.get("scope"))
        raise web.HTTPFound(URL(query["redirect_uri"]).with_query(outcome | {"state": query["state"]}))

    async def _token(self, request):
        form, account = await request.post(), None
        client = self.clients.get(form.get("client_id"))
        if not client or client.get("client_secret") != form.get("client_secret"):
            return web.json_response({"error": "invalid_client"}, status=401)
        if form["grant_type"] == "refresh_token":
            await asyncio.sleep(0.1)  # Time for a careless second refresh to arrive.
            token = form["refresh_token"]
            if account := self.refresh.pop(token, None):
                self.spent[token] = account
            else:
                self.end_grants(self.spent.get(token))
        elif form["code"] in self.codes:
            owner, asked = self.codes.pop(form["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            same = all(form[key] == asked[key] for key in ("client_id", "redirect_uri", "resource"))
            account = owner if same and proof.decode().rstrip("=") == asked["code_challenge"] else None
        if not account:
            return web.json_response({"error": "invalid_grant"}, status=400)
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = self.refresh[refresh] = account
        return web.json_response(
            {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}
        )

    async def _revoke(self, request):
        token = (await request.post())["token"]
        self.end_grants(self.refresh.get(token) or self.access.get(token))
        return web.Response()

    def end_grants(self, account):
        self.access = {token: owner for token, owner in self.access.items() if owner != account}
        self.refresh = {token: owner for token, owner in self.refresh.items() if owner != account}
