"""Joins the sandbox and its tools, and the filters that keep secrets out of replies."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from bot.settings import Settings
from bot.wiring.parts import Parts
from core.base.concurrency import Background
from core.coding import security_review, shells, workdir
from core.coding.sandbox import JobFolders, ResourceLimits, Sandbox, SandboxHost
from core.content.artifacts import Parser
from core.engine.registry import AgentContext
from core.workspaces.secrets import replies


def wire(parts: Parts) -> None:
    registry, redactor, sandbox = parts.registry, parts.audit.redactor, build_sandbox(parts.settings)
    pythons = workdir.Pythons(sandbox)
    workdirs = workdir.Workdirs(sandbox, parts.secret_variables, pythons, Parser(redactor))
    parts.shared.workdirs = workdirs

    def screen(agent_context: AgentContext, text: str, final: bool) -> str:
        return replies.screen(
            redactor, agent_context.thread.workspace.config, agent_context.agent, text, final=final
        )

    registry.reply_filters.append(screen)
    registry.prompt_notes.append(lambda thread, _: replies.conduct(thread.workspace.config))
    workdir.register(registry, workdirs, shells.OFFERS)
    shells.register(registry, parts.chat, workdirs)
    security_review.register(registry, workdirs)

    @asynccontextmanager
    async def sweeping() -> AsyncIterator[None]:
        async with Background() as background:
            background.start(sandbox.job_folders.keep_sweeping())
            yield

    parts.worker_services.append(sweeping)
    parts.examiners.append(sandbox.examine)
    parts.examiners.append(lambda: pythons.examine(parts.chat.workspaces))


def build_sandbox(settings: Settings) -> Sandbox:
    async def fetch(name: str, specs: Sequence[str]) -> Path:
        from bot.embedded.programs import install

        return await install(name, specs, settings.programs)

    checkout = Path(__file__).parents[2]
    hidden = [
        settings.data_dir,
        settings.workspaces,
        Path.home(),
        Path.cwd(),
        Path(".env"),
        settings.policy_file,
    ]
    host = SandboxHost(
        ResourceLimits(settings.sandbox_memory_mb, settings.sandbox_processes, settings.sandbox_file_mb),
        shown=[
            Path(path.strip()).expanduser().absolute()
            for path in settings.sandbox_paths.split(":")
            if path.strip()
        ],
        # Installed from a wheel, it lies among other packages, and holds nothing of the operator's.
        hidden=[*filter(None, hidden), *([checkout] if (checkout / "pyproject.toml").exists() else [])],
        fetch=fetch,
        confined=settings.sandbox != "unconfined",
    )
    return Sandbox(host, JobFolders(settings.threads, settings.sandbox_idle_days * 86400))
