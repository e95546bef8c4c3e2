"""What a model is shown of the files on a message."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from core.base.errors import UnavailableError, WatchbillError
from core.chat import Attachment, Card, Thread
from core.content.artifacts import store
from core.content.artifacts.files import file_name
from core.content.artifacts.intake import FileIntake, IncomingFile
from core.content.artifacts.previews import preview
from core.content.parsers import MAX_BYTES
from core.engine.agents.silence import is_overheard
from core.engine.registry import AgentContext, AttachmentContents
from core.models import Image

_CARD_CHARACTERS = 1500


@dataclass(frozen=True)
class Uploads:
    intake: FileIntake

    async def read(
        self, agent_context: AgentContext, message_id: str, attachments: Sequence[Attachment]
    ) -> AttachmentContents:
        thread = agent_context.thread
        texts, images, faults = [], [], []
        # Nobody asked the bot to read what it has only overheard.
        tells = not is_overheard(thread.run)
        told = ", and the person has been told" if tells else ""
        for attachment in attachments:
            name = file_name(self.intake.parser.redactor.redact(attachment.name))
            step, obtain = f"{message_id} {attachment.id}", partial(_download, thread, message_id, attachment)
            try:
                taken = await self.intake.take_in(thread, step, store.UPLOAD, obtain, message_id)
            except UnavailableError:
                raise
            except WatchbillError as error:
                faults.append(f"{name}: {error}")
                texts.append(f"[The upload {name} could not be read{told}. {error}]")
                continue
            if isinstance(taken, Image):
                images.append(taken)
            texts.append(f"[The picture {name} is attached.]" if isinstance(taken, Image) else preview(taken))
        if faults and tells:
            title = "I could not read a file" if len(faults) == 1 else f"I could not read {len(faults)} files"
            await thread.outbox.send(
                f"unread:{message_id}", Card(title, "\n".join(faults)[:_CARD_CHARACTERS])
            )
        return AttachmentContents("\n\n".join(texts), tuple(images))


async def _download(thread: Thread, message_id: str, attachment: Attachment) -> IncomingFile:
    conversation, message_id = attachment.linked_from or (thread.run.origin.conversation, message_id)
    content = await thread.surface.download(conversation, message_id, attachment, MAX_BYTES)
    # A charset here is the platform's guess, not the author's word.
    media_type = attachment.media_type.partition(";")[0]
    return IncomingFile(attachment.name, media_type, content, "an upload")
