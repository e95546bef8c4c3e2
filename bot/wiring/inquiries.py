"""Joins what a worker answers when the console asks."""

from functools import partial

from bot.wiring.parts import Parts
from core.ops.inquiry import INQUIRY, Answerer, InquiryKind
from core.ops.listings import agents, recall


def wire(parts: Parts) -> None:
    answerers: dict[str, Answerer] = {
        recall.TOPIC: partial(recall.answer, parts.shared.recall),
        agents.TOPIC: agents.Answerer(parts.registry, parts.meter, parts.shared.mcp),
    }
    parts.registry.add_run_kind(INQUIRY, InquiryKind(parts.chat, answerers), is_work=False)
