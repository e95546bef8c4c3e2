"""Files that an agent makes: recorded with what they came from, and posted once."""

import asyncio
import re

from core.chat import File
from core.content.artifacts import formulas, store
from core.content.artifacts.store import Artifact
from core.content.parsers import MAX_BYTES
from core.engine.tools import Call, ToolError
from core.workspaces.secrets import Redactor

_NAME_CHARACTERS = 200
SOURCE_CHARACTERS = 2000


async def send(call: Call, name: str, content: bytes, source: str, redactor: Redactor) -> str:
    """Keep a file, with its text redacted, and post it: once, however often the call is repeated. Returns its id."""
    artifact = await asyncio.to_thread(_made, call, name, content, source, redactor)
    call.thread.run.stage(store.add(call.thread.run.origin, artifact))
    await post(call, artifact)
    return artifact.id


async def post(call: Call, artifact: Artifact) -> None:
    content = artifact.content or (artifact.text or "").encode()
    if not content:
        raise ToolError(f"{artifact.name} is empty, so there is nothing to send.")
    content = await asyncio.to_thread(formulas.as_text, artifact.name, content)
    await call.thread.outbox.send(f"file:{call.step}:{artifact.id}", File(artifact.name, content))


def file_name(name: str) -> str:
    """The last part of a path, on one line."""
    last = re.split(r"[/\\]", name.rstrip("/\\"))[-1]
    return "".join(filter(str.isprintable, last)).strip()[-_NAME_CHARACTERS:] or "file"


def _made(call: Call, name: str, content: bytes, source: str, redactor: Redactor) -> Artifact:
    if len(content) > MAX_BYTES:
        raise ToolError(f"The file is larger than {MAX_BYTES // 2**20} MB. Compress it or split it.")
    # Whatever is not UTF-8 passes through unchanged, so text in an older encoding is redacted too.
    whole = content.decode(errors="surrogateescape")
    if "\0" not in whole and not content.startswith(b"%PDF-"):
        whole = redactor.redact(whole)
        content = whole.encode(errors="surrogateescape")
    is_text = not (content.startswith(b"%PDF-") or re.search("[\0\udc80-\udcff]", whole))
    return Artifact(
        store.id_for(call.thread.run, call.step, name),
        store.FILE,
        file_name(redactor.redact(name)),
        redactor.redact(source)[:SOURCE_CHARACTERS],
        whole if is_text else None,
        None if is_text else content,
    )
