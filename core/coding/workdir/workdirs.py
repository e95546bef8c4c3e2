"""A thread's folder, ready for work: clones made, uploads copied, path rules in force, secrets at hand."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from core.base.concurrency import KeyedLocks
from core.chat import RunScope
from core.coding.sandbox import Job, JobFolder, Sandbox
from core.coding.workdir import clones
from core.coding.workdir.copies import Copies
from core.coding.workdir.data_python import Pythons
from core.coding.workdir.folder import ConfinedFolder
from core.coding.workdir.rules import PathRules
from core.content.artifacts import Parser
from core.engine.tools import ToolError
from core.workspaces import Workspace
from core.workspaces.secrets import Redactor
from core.workspaces.secrets.variables import SecretVariables

_MAX_MASKS = 1000

Veto = Callable[["Workdir", Sequence[str], str, Sequence[str]], Awaitable[None]]
"""Given a command's words, its folder and the names of its secrets. It may raise `RefusalError`."""


@dataclass(frozen=True)
class Workdir:
    sandbox: Sandbox
    secret_variables: SecretVariables
    workspace: Workspace
    job_folder: JobFolder
    folder: ConfinedFolder
    pythons: Pythons
    parser: Parser
    vetoes: Sequence[Veto] = ()

    @property
    def redactor(self) -> Redactor:
        return self.secret_variables.redactor

    def repository(self, name: str | None) -> str:
        """The folder of the one that is named, or of the only one. With none, the thread's own."""
        names = list(self.workspace.config.repositories)
        if name in names or (not name and len(names) <= 1):
            return name or "".join(names)
        raise ToolError(f"Name one of this workspace's repositories: {', '.join(names) or 'it has none'}.")

    def outdated(self, name: str) -> bool:
        """Whether the clone's history may hold files that have been forbidden since."""
        sparse, file = self.folder.rules.sparse(name), clones.rules_file(self.job_folder, name)
        return bool(sparse) and file.exists() and file.read_text("utf-8") != sparse

    async def borrow(self, names: Sequence[str]) -> dict[str, str]:
        for name in names:
            if name not in self.workspace.config.secrets:
                raise ToolError(f"This workspace does not lend {name}.")
        return await self.secret_variables.lend(self.workspace, names)

    async def job(
        self,
        argv: Sequence[str],
        cwd: str = "",
        *,
        writable: bool = True,
        secrets: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        needs: Sequence[str] = (),
        shown: Sequence[Path] = (),
    ) -> Job:
        """Describe a job in this folder. One that cannot write runs unasked, so it has no network either."""
        for veto in self.vetoes if writable else ():
            await veto(self, argv, cwd, secrets)
        return Job(
            argv,
            self.job_folder,
            cwd,
            writable=writable,
            network=writable and self.workspace.config.sandbox_network,
            env={**await self.borrow(secrets), **(env or {})},
            masked=await asyncio.to_thread(self._masks),
            needs=needs,
            shown=shown,
        )

    def _masks(self) -> list[str]:
        masks = self.folder.rules.forbidden(self.job_folder.files)
        if len(masks) > _MAX_MASKS:
            raise ToolError(
                f"The path rules forbid {len(masks):,} scattered files here, and a command can be kept from "
                f"{_MAX_MASKS:,}. Allow or block whole folders in workspace.yaml."
            )
        histories = [f"{name}/.git/" for name in self.workspace.config.repositories if self.outdated(name)]
        return masks + [path for path in histories if (self.job_folder.files / path).is_dir()]


@dataclass(frozen=True)
class Workdirs:
    sandbox: Sandbox
    secret_variables: SecretVariables
    pythons: Pythons
    parser: Parser
    vetoes: list[Veto] = field(default_factory=list)
    """Asked just before a command that can write is lent its secrets."""
    _cloning: KeyedLocks = field(default_factory=KeyedLocks)

    @asynccontextmanager
    async def open(self, scope: RunScope) -> AsyncIterator[Workdir]:
        sandbox, workspace = self.sandbox, scope.workspace
        await sandbox.require()
        await self.secret_variables.learn(workspace)
        rules = await asyncio.to_thread(PathRules, workspace.config)
        async with sandbox.job_folders.enter(workspace.name, scope.run.origin.conversation) as job_folder:
            async with self._cloning[job_folder]:
                for name, repository in workspace.config.repositories.items():
                    if not os.path.lexists(job_folder.files / name):  # noqa: ASYNC240 - one stat of a local folder
                        lent = await self.secret_variables.lend(
                            workspace, [repository.token] if repository.token else []
                        )
                        await clones.clone(sandbox, workspace, name, job_folder, rules.sparse(name), lent)
            await Copies(scope.run.db, workspace.name, scope.run.origin.conversation, job_folder).update()
            folder = ConfinedFolder(job_folder.files, sandbox.inside(job_folder), rules)
            yield Workdir(
                sandbox,
                self.secret_variables,
                workspace,
                job_folder,
                folder,
                self.pythons,
                self.parser,
                self.vetoes,
            )
