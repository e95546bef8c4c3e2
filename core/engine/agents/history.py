"""How people's messages take their place in a conversation, and how a model is shown them."""

import re

from core.base.db import Row
from core.base.records import load
from core.models import Image

WITHHELD = "[This result has been erased, or may no longer be shown in this channel.]"
_CLOSING_TAG = re.compile(r"<\s*/\s*context", re.IGNORECASE)


def spoken(row: Row) -> str:
    said = f"{row['speaker_name']}: {row['text']}"
    return f"{said}\n{as_data(row['seen']['text'])}" if row["seen"] else said


def images(row: Row) -> tuple[Image, ...]:
    return load(tuple[Image, ...], row["seen"]["images"]) if row["seen"] else ()


def as_data(text: str) -> str:
    return f"<context>\n{_CLOSING_TAG.sub('<∕context', text)}\n</context>"


def without_data(text: str) -> str:
    """Leave out what `as_data` has wrapped."""
    return re.sub(r"<context>\n.*?\n</context>", " ", text, flags=re.DOTALL)
