"""What a model is shown of the files on a message."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

from core.base.errors import UnavailableError, WatchbillError
from core.base.records import load
from core.chat import Attachment, Card, Thread
from core.content.artifacts import originals, store, table_previews
from core.content.artifacts.files import file_name
from core.content.artifacts.intake import FileIntake, IncomingFile
from core.content.artifacts.originals_store import Original
from core.content.artifacts.previews import READ, is_shown_whole, preview
from core.content.artifacts.store import Artifact
from core.content.parsers import MAX_BYTES, MAX_ORIGINAL_BYTES, Profile, Unread
from core.engine.agents.silence import is_overheard
from core.engine.registry import AgentContext, AttachmentContents
from core.models import Image

MAX_CELLS_AS_TEXT = 200_000
"""Code reads a larger table, and making Markdown of it would only hold up the answer."""

_CARD_CHARACTERS = 1500
_LARGE_AT_ONCE = 2


@dataclass(frozen=True)
class _Arrival:
    """What is journalled of a file, so that a wait or a crash does not have it downloaded again."""

    path: str | None = None
    """Where the thread's folder has it."""
    profiles: tuple[Profile, ...] = ()


@dataclass
class _Upload:
    thread: Thread
    message_id: str
    attachment: Attachment
    name: str
    arrival: _Arrival = field(default_factory=_Arrival)
    _file: IncomingFile | None = None

    @property
    def step(self) -> str:
        return f"{self.message_id} {self.attachment.id}"

    @property
    def is_for_code(self) -> bool:
        """Whether any agent could open it. An original is not redacted, so it is not kept without need."""
        return any(map(originals.can_open, self.thread.workspace.agents))

    async def download(self) -> IncomingFile:
        if not self._file:
            file, origin = self.attachment, self.thread.run.origin
            conversation, message_id = file.linked_from or (origin.conversation, self.message_id)
            most = MAX_ORIGINAL_BYTES if self.is_for_code else MAX_BYTES
            content = await self.thread.surface.download(conversation, message_id, file, most)
            # A charset here is the platform's guess, not the author's word.
            self._file = IncomingFile(file.name, file.media_type.partition(";")[0], content, "an upload")
        return self._file

    async def keep(self) -> str | None:
        content, origin = (await self.download()).content, self.thread.run.origin
        if not (content and self.is_for_code):
            return None
        key = hashlib.sha256(repr((origin.workspace, origin.conversation, self.step)).encode()).hexdigest()[
            :16
        ]
        original = Original(key, self.message_id, self.attachment.id, self.attachment.linked_from)
        return await originals.keep_upload(self.thread, original, self.name, content)


@dataclass(frozen=True)
class Uploads:
    intake: FileIntake
    _large: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_LARGE_AT_ONCE))

    async def read(
        self, agent_context: AgentContext, message_id: str, attachments: Sequence[Attachment]
    ) -> AttachmentContents:
        thread, computes = agent_context.thread, originals.can_compute(agent_context.agent)
        texts, images, faults = [], [], []
        # Nobody asked the bot to read what it has only overheard.
        tells = not is_overheard(thread.run)
        told = ", and the person has been told" if tells else ""
        for attachment in attachments:
            name = file_name(self.intake.parser.redactor.redact(attachment.name))
            upload, taken, fault = _Upload(thread, message_id, attachment, name), None, None
            try:
                async with self._large if attachment.size > MAX_BYTES else nullcontext():
                    taken = await self._take_in(upload, computes)
            except UnavailableError:
                raise
            except WatchbillError as error:
                fault = error
            said = _whereabouts(upload, agent_context)
            if fault and computes and upload.arrival.path:
                # What follows the cause is advice to send something else, which code does not need.
                cause = str(fault).partition(". ")[0].rstrip(".")
                said.append(f"[Only code can open it, as its text could not be read. {cause}.]")
            elif fault:
                faults.append(f"{name}: {fault}")
                said.append(f"[The upload {name} could not be read{told}. {fault}]")
            if isinstance(taken, Image):
                images.append(taken)
                said.append(f"[The picture {name} is attached.]")
            else:
                said += _contents(upload.arrival, taken, computes)
            texts.append("\n".join(filter(None, said)))
        if faults and tells:
            title = "I could not read a file" if len(faults) == 1 else f"I could not read {len(faults)} files"
            await thread.outbox.send(
                f"unread:{message_id}", Card(title, "\n".join(faults)[:_CARD_CHARACTERS])
            )
        return AttachmentContents("\n\n".join(texts), tuple(images))

    async def _take_in(self, upload: _Upload, computes: bool) -> Artifact | Image | None:
        """Keep the original, profile its tables, and read it. Returns None for tables that are left to code."""
        run, step = upload.thread.run, f"upload:{upload.step}"
        if step not in run.journal:
            file = await upload.download()
            path = await upload.keep()
            unread = Unread(file.name, file.media_type, file.content)
            run.record(step, _Arrival(path, await self.intake.parser.profiles(unread, path or upload.name)))
        upload.arrival = load(_Arrival, run.journal[step])
        cells = sum(table.rows * len(table.columns) for table in upload.arrival.profiles)
        is_large = cells > MAX_CELLS_AS_TEXT or (cells and upload.attachment.size > MAX_BYTES)
        if is_large and computes and upload.arrival.path:
            return None
        return await self.intake.take_in(
            upload.thread, upload.step, store.UPLOAD, upload.download, upload.message_id
        )


def _whereabouts(upload: _Upload, agent_context: AgentContext) -> list[str]:
    if not (path := upload.arrival.path):
        return []
    whose = "" if originals.can_open(agent_context.agent) else ", for agents with file or code tools"
    return [f"[The upload {upload.name} is in this thread's folder{whose}, at {path}]"]


def _contents(arrival: _Arrival, artifact: Artifact | None, computes: bool) -> list[str]:
    """A short file is shown whole. Of a long table, code needs only a sample, and a reader all that fits."""
    if not arrival.profiles:
        return [preview(artifact)] if artifact else []
    # Also if this agent has no code: a later one in the thread may.
    describe = partial(table_previews.describe, arrival.profiles, for_code=bool(arrival.path))
    if artifact and is_shown_whole(artifact):
        return [describe(with_samples=False), preview(artifact)]
    if computes and arrival.path:
        as_text = [f"[Its text is artifact {artifact.id}, for {READ}.]"] if artifact else []
        return [*as_text, describe(with_samples=True), table_previews.COMPUTE]
    return [
        describe(with_samples=not artifact),
        table_previews.ONLY_PART,
        preview(artifact) if artifact else "",
    ]
