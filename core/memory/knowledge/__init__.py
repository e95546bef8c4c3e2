"""Documents in the index: those that people ingest, a workspace's `knowledge` folder, and its synced sources."""

from core.chat import Chat
from core.engine.registry import Registry
from core.memory.knowledge import command
from core.memory.knowledge.folder import KnowledgeFolders
from core.memory.knowledge.git import GitSource
from core.memory.knowledge.pages import page_of
from core.memory.knowledge.site import site_source
from core.memory.knowledge.store import KnowledgeDocument, put
from core.memory.knowledge.sync import SYNC, SyncKind
from core.workspaces.secrets.variables import SecretVariables

__all__ = ["KnowledgeDocument", "KnowledgeFolders", "page_of", "put", "register"]


def register(registry: Registry, chat: Chat, secret_variables: SecretVariables) -> None:
    command.register(registry)
    syncing = SyncKind(chat, registry)
    registry.add_run_kind(SYNC, syncing)
    registry.schedule_sources.append(syncing.schedules)
    registry.knowledge_sources.append(lambda _: {"git": GitSource(secret_variables), "site": site_source})
