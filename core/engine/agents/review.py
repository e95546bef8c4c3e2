"""What an answer passes before it stands: its citations, and the checks that features add."""

from dataclasses import replace

from core.base.text import inline_code
from core.engine.agents.silence import stays_silent
from core.engine.citations import read_citations
from core.engine.registry import Draft, DraftReview, Registry


async def review_draft(registry: Registry, draft: Draft) -> DraftReview:
    """Ask each check in turn, until one sends the answer back or withholds it."""
    if stays_silent(draft.agent_context.thread.run, draft.text):
        changes = [inline_code(step.call.name) for step in draft.steps if step.is_change]
        return DraftReview(text=f"I called {', '.join(changes)}." if changes else "")
    cited = await read_citations(draft)
    review = DraftReview(footnote=cited.footnote, text=None if cited.text == draft.text else cited.text)
    draft = replace(draft, text=cited.text, cited=tuple(row["locator"] for row in cited.sources))
    for check in registry.answer_checks:
        found = await check(draft) or DraftReview()
        if found.send_back or found.text == "":
            return found
        review = replace(review, footnote=f"{review.footnote}\n\n{found.footnote}".strip())
    return review
