"""Puts every workspace's plugins into the registry, by the seams that built-in features use."""

from core.chat import Thread
from core.engine.registry import Registry
from core.plugins.commands import PluginCommands
from core.plugins.contexts import Contexts
from core.plugins.knowledge import PluginKnowledge
from core.plugins.memory import FORGET, PluginForgetKind, PluginMemory
from core.plugins.sources import PluginSources
from core.plugins.tools import PluginTools, is_on
from core.plugins.workspace_plugins import plugins_of
from core.safety.audit import Audit
from core.workspaces import Agent, Workspaces
from core.workspaces.secrets.variables import SecretVariables


def register(
    registry: Registry, workspaces: Workspaces, audit: Audit, secret_variables: SecretVariables
) -> None:
    contexts = Contexts(secret_variables)
    commands, forgetting = PluginCommands(contexts, audit), PluginForgetKind(workspaces, contexts)
    registry.add_tool_source(PluginTools(contexts))
    registry.tool_filters.append(is_on)
    registry.add_command(commands.command)
    registry.commands.sources.append(commands.of)
    registry.trigger_sources.append(PluginSources(contexts))
    registry.knowledge_sources.append(PluginKnowledge(contexts))
    registry.prompt_notes.append(_notes)
    registry.memory = memory = PluginMemory(registry.memory, contexts)
    registry.answer_listeners.append(memory.remember)
    registry.add_run_kind(FORGET, forgetting)
    registry.erasers.append(forgetting.erase)
    registry.exchange_erasers.append(forgetting.erase)


def _notes(thread: Thread, _: Agent) -> str:
    return "\n\n".join(plugin.note for plugin in plugins_of(thread.workspace).loaded.values() if plugin.note)
