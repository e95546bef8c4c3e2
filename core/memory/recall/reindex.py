"""`/reindex`: embeds a workspace's memory again."""

from core.chat.commands import Invocation
from core.memory.recall import store
from core.memory.recall.search import Recall


async def reindex(recall: Recall, invocation: Invocation) -> str:
    await invocation.require_admin("reindex its memory")
    run = invocation.thread.run
    if not recall.embedder.is_on:
        return "Embeddings are off (WATCHBILL_EMBEDDER), and the index of words is always up to date."
    if left := (await run.db.rows(store.count_unembedded(run.origin.workspace)))[0]["count"]:
        state = "" if recall.embedder.space else " The embedder has not loaded: see `watchbill doctor`."
        if left > 100 or state:
            return f"Embedding is under way, with {left:,} to go. Recall works meanwhile.{state}"
    run.stage(store.requeue(run.origin.workspace))
    return "Embedding everything again. Recall works meanwhile, and `/reindex` shows how much is left."
