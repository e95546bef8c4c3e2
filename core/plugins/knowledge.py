"""Plugins' functions as sources of knowledge."""

import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from pydantic import ValidationError

from core.engine.knowledge_sources import KnowledgeSource, SourceFile, Sync
from core.plugins.calls import CrashError, call
from core.plugins.contexts import Contexts
from core.plugins.declarations import DeclaredKnowledge
from core.plugins.interface import Document, PluginError
from core.plugins.loading import LoadedPlugin
from core.plugins.workspace_plugins import plugins_of
from core.workspaces import Workspace

SYNC_SECONDS = 600


@dataclass(frozen=True)
class PluginKnowledge:
    contexts: Contexts

    def __call__(self, workspace: Workspace) -> dict[str, KnowledgeSource]:
        return {
            name: partial(self._files, plugin, source)
            for plugin in plugins_of(workspace).loaded.values()
            for name, source in plugin.code.knowledge.items()
        }

    async def _files(
        self, plugin: LoadedPlugin, source: DeclaredKnowledge, sync: Sync
    ) -> AsyncIterator[SourceFile]:
        context = await self.contexts.of_workspace(plugin, sync.workspace)
        try:
            settings = source.settings.model_validate(sync.entry.plugin_settings)
            documents = await call(plugin.name, SYNC_SECONDS, source.function, context, settings)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, [sync.entry.kind, *first["loc"]]))
            raise PluginError(f"Mend {place} in workspace.yaml: {first['msg']}.") from None
        except TimeoutError:
            raise PluginError(f"The plugin {plugin.name} took too long.") from None
        except CrashError:
            raise PluginError(f"The plugin {plugin.name} raised. The log says where.") from None
        if not isinstance(documents, list | tuple) or not all(isinstance(one, Document) for one in documents):
            raise PluginError(f"The plugin {plugin.name} must return a list of `Document`.")
        for document in documents:
            content, link = str(document.text).encode(errors="replace"), document.link and str(document.link)
            version = f"{hashlib.sha256(content).hexdigest()} {link}"
            yield SourceFile(str(document.path), version, content, "text/markdown; charset=utf-8", link)
