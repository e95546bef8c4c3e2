"""`last_memory_key`: an agent's last answer, shown to it next time wherever that answer may be seen."""

from core.engine.agents import store
from core.engine.registry import AgentContext
from core.engine.sources import Source, Sourced

MAX_CHARACTERS = 8000


async def recall(agent_context: AgentContext) -> Sourced | None:
    run, key = agent_context.thread.run, agent_context.agent.last_memory_key
    if key is None:
        return None
    row = await run.db.row(store.last_result(run, key))
    if row is None:
        return None
    source = Source("the agent's last result", row["text"], "recalled", audience=row["audience"])
    return Sourced(f"Your last result ({key}):\n{row['text']}", (source,))


async def keep(agent_context: AgentContext, answer: str) -> None:
    run, key = agent_context.thread.run, agent_context.agent.last_memory_key
    if key is not None:
        run.stage(
            store.keep_last_result(
                run, key, answer if len(answer) <= MAX_CHARACTERS else f"{answer[:MAX_CHARACTERS]} [cut]"
            )
        )
