"""Cuts a workspace's definition down to what the policy allows, and says what was cut."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.workspaces.config import Models, Rule, WorkspaceConfig
from core.workspaces.files import ConfigFile
from core.workspaces.hooks import Hook
from core.workspaces.policy import Allowance
from core.workspaces.problems import Problem, quote
from core.workspaces.servers import McpServer, ServerEntry
from core.workspaces.values import Place

_CURE = "Change it, or ask whoever runs Watchbill to allow it."


@dataclass(frozen=True)
class Enforcer:
    allowance: Allowance
    problems: list[Problem]

    def config(self, document: ConfigFile[WorkspaceConfig]) -> WorkspaceConfig:
        config = document.value
        mode = self.allowance.effective_mode(config.approval_mode)
        if mode != config.approval_mode and "approval_mode" in config.model_fields_set:
            self._forbid(document, ("approval_mode",), f"the mode {config.approval_mode}, so {mode} is used")
        allowed = {
            "approval_mode": mode,
            "models": self._models(document),
            "rules": self._rules(document),
        }
        return config.model_copy(update=allowed | self._channels(document) | self._local_access(document))

    def server(self, entry: ServerEntry) -> McpServer:
        """Apply the policy to a server.

        The program and ${...} are checked again when the server starts, once they are filled in.
        """
        server = entry.server
        if not server.enabled or not server.command:
            return server
        if "${" not in server.command and not self.allowance.allows_program(server.command):
            self._forbid(entry.document, (*entry.place, "command"), f"the program {quote(server.command)}")
        if loaders := self.allowance.code_loaders(server.env):
            what = f"setting {quote(loaders[0])}, which can change the code that runs, so the server is off"
            self._forbid(entry.document, (*entry.place, "env", loaders[0]), what)
            return server.model_copy(update={"enabled": False})
        return server

    def hooks(self, hooks: list[Hook], folder: Path) -> tuple[Hook, ...]:
        """Apply the policy to hooks. A forbidden hook stays, and blocks what it guards."""
        for hook in hooks:
            try:
                self.allowance.command_line(hook.command, folder)
            except ValueError as error:
                self.problems.append(Problem(hook.source, hook.line, str(error), _CURE))
        return tuple(hooks)

    def _local_access(self, document: ConfigFile[WorkspaceConfig]) -> dict[str, Any]:
        config = document.value
        if self.allowance.local_access is not False:
            return {}
        remote = {
            name: source for name, source in config.repositories.items() if source.url.startswith("http")
        }
        places: list[Place] = [("repositories", name) for name in config.repositories.keys() - remote.keys()]
        knowledge = {
            name: entry
            for name, entry in config.knowledge.items()
            if not entry.git or entry.git.startswith("http")
        }
        places += [("knowledge", name) for name in config.knowledge.keys() - knowledge.keys()]
        places += [("sandbox_network",)] * config.sandbox_network
        places += [("web", "private_hosts")] * bool(config.web.private_hosts)
        for place in places:
            self._forbid(document, place, "access to this machine or its network, so this is off")
        web = config.web.model_copy(update={"private_hosts": ()})
        return {"repositories": remote, "knowledge": knowledge, "sandbox_network": False, "web": web}

    def _channels(self, document: ConfigFile[WorkspaceConfig]) -> dict[str, tuple[str, ...]]:
        config, allows = document.value, self.allowance.allows_channel
        for place, channel in config.claims():
            if not allows(channel):
                self._forbid(document, place, f"{channel} here, so the claim is dropped")
        return {
            "channels": tuple(filter(allows, config.channels)),
            "listen": tuple(filter(allows, config.listen)),
        }

    def _models(self, document: ConfigFile[WorkspaceConfig]) -> Models:
        unset: dict[str, None] = {}
        for role, options in document.value.models:
            if options and not self.allowance.allows_model(options.model):
                self._forbid(document, ("models", role), f"the model {quote(options.model)}, so it is unset")
                unset[role] = None
        return document.value.models.model_copy(update=unset)

    def _rules(self, document: ConfigFile[WorkspaceConfig]) -> tuple[Rule, ...]:
        kept = []
        for index, rule in enumerate(document.value.rules):
            if rule.action != "allow" or self.allowance.allows_mode("auto"):
                kept.append(rule)
                continue
            self._forbid(document, ("rules", index, "action"), "the mode auto, so no rule may allow a call")
            # To drop this one would let everyone ask for the tool.
            if rule.requesters is not None:
                kept.append(rule.model_copy(update={"action": "ask"}))
        return tuple(kept)

    def _forbid(self, document: ConfigFile[Any], place: Place, what: str) -> None:
        self.problems.append(document.problem(place, f"the policy does not allow {what}", _CURE))
