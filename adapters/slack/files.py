"""Files to and from Slack."""

import json
import re
from urllib.parse import urlsplit

import aiohttp

from adapters.files import receive, require_fit
from adapters.slack import keys
from adapters.slack.api import Api
from adapters.slack.attachments import CANVAS
from adapters.slack.recovery import own_messages
from core.base.errors import UnavailableError, WatchbillError
from core.base.http import BlockedError
from core.chat import Attachment, Delivery, File

_DOWNLOAD_SECONDS = 120
_FILE_HOSTS = ("files.slack.com", "files.slack-gov.com")
_SLACKS_TITLE = re.compile(rb"<title>([^<]{0,200}\| )?Slack</title>")


async def download(api: Api, attachment: Attachment, limit: int) -> bytes:
    """Download an attachment. The token goes only to Slack's own file hosts."""
    require_fit(attachment.size, limit)
    file = (await api.call("files.info", file=attachment.id))["file"]
    url = file.get("url_private_download") or file.get("url_private") or ""
    if urlsplit(url).netloc not in (*_FILE_HOSTS, urlsplit(api.client.base_url).netloc):
        raise WatchbillError("It is kept outside Slack. Upload a copy.")
    headers = {"Authorization": f"Bearer {api.client.token}"}
    request = api.http.get(url, headers=headers, timeout=aiohttp.ClientTimeout(_DOWNLOAD_SECONDS))
    content, media_type = await receive(request, limit, "Slack")
    # A canvas is sent as HTML of another length than its `size`, so only the page's title tells it apart.
    is_other_page = _SLACKS_TITLE.search(content) if file.get("mimetype") == CANVAS else True
    if media_type == "text/html" and len(content) != file.get("size") and is_other_page:
        raise WatchbillError(
            "Slack sent its sign-in page instead. Add the scope files:read to the app, and reinstall it."
        )
    return content


async def upload(api: Api, delivery: Delivery, file: File) -> None:
    """Upload a file once. Slack gives the file its id before it shows, so that id serves as the mark."""
    receipt = delivery.receipt
    if "file" in receipt:
        messages = await own_messages(api, delivery, wait=True)
        if any(
            sent.get("id") == receipt["file"] for message in messages for sent in message.get("files", ())
        ):
            return
    slot = await api.call(
        "files.getUploadURLExternal", before=delivery.checkpoint, filename=file.name, length=len(file.content)
    )
    try:
        async with api.http.post(slot["upload_url"], data=file.content, raise_for_status=True):
            receipt["file"] = slot["file_id"]
    except BlockedError as error:
        raise UnavailableError(f"Slack did not take the file. {error}") from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UnavailableError(f"Slack did not take the file: {type(error).__name__}") from error
    channel, thread_ts = keys.place(delivery.origin.conversation)
    await api.call(
        "files.completeUploadExternal",
        before=delivery.checkpoint,
        files=json.dumps([{"id": slot["file_id"], "title": file.name}]),
        channel_id=channel,
        thread_ts=thread_ts,
    )
