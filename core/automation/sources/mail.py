"""The source `mail`: a mail has come into a folder of an IMAP mailbox."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from yarl import URL

from core.automation.sources.fields import Several, SourceSettings
from core.automation.sources.mail_text import MALFORMED, Part, is_from, main_text, parse_headers, words
from core.automation.sources.text import MAX_EXCERPTS, digest, line, mentions, sheet
from core.base.errors import RefusalError, UnavailableError
from core.base.network import is_loopback
from core.content.web.guard import Guard
from core.engine.trigger_sources import MAX_EVENTS, Poll, PollResult, SourceEvent
from core.workspaces.fields import Text, Variable
from core.workspaces.problems import quote

if TYPE_CHECKING:
    from core.automation.sources.imap import Envelope, ImapSession

MAX_SECONDS = 60
_CLOCK_SLACK_SECONDS = 600
_RESTORING_SECONDS = 86400
"""How long old mail may go on being copied into a mailbox that was numbered anew."""


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*|::1", text):
        raise ValueError("this is not a host: write it like imap.gmail.com, with no scheme or port")
    return text.lower()


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{quote(text)} holds a line break or an unseen character: type it again")
    return text


def _sender(text: str) -> str:
    match = re.fullmatch(r"(?:([^\s<>@,;]*)@)?([\w*-]+(?:\.[\w*-]+)+|(?<=@)[\w*-]+)", text.lower())
    if not match:
        raise ValueError(f"{quote(text)} is not an address: write it like ada@example.com, or example.com")
    return f"{match[1] or '*'}@{match[2]}"


_Line = Annotated[Text, AfterValidator(_one_line)]


class MailSettings(SourceSettings):
    host: Annotated[str, AfterValidator(_host)]
    """The IMAP server, like imap.gmail.com."""
    port: int | None = Field(None, ge=1, le=65535)
    """Left out, 993 with `tls`, else 143."""
    security: Literal["tls", "starttls", "none"] | None = None
    """Left out, `starttls` on port 143, else `tls`. `none` is only for this machine."""
    user: _Line
    """The name to sign in with."""
    password_variable: Variable
    """The variable that holds the password."""
    folder: _Line = "INBOX"
    """In Gmail, a label."""
    senders: Several[Annotated[str, AfterValidator(_sender)]] = ()
    """Only mail whose From, which can be forged, has one of these addresses or domains."""
    subjects: Several[Text] = ()
    """Only mail whose subject holds one of these phrases, in any case."""

    @model_validator(mode="after")
    def _protects_the_password(self) -> Self:
        if self.security == "none" and not is_loopback(self.host):
            raise ValueError("`security: none` would send the password in the clear: use tls or starttls")
        return self


@dataclass(frozen=True)
class _Mail:
    envelope: "Envelope"
    content: tuple[list[Part], bytes]


async def look(look: Poll[MailSettings]) -> PollResult:
    settings = look.settings
    if look.workspace.allowance.local_access is False:
        try:
            await Guard(()).addresses(URL.build(scheme="https", host=settings.host))
        except RefusalError:
            raise RefusalError(
                f"{settings.host} is not on the public internet, and the policy keeps this workspace from the "
                "local network. The operator can change `local_access`."
            ) from None
    password, session = (
        await look.secret(settings.password_variable),
        await asyncio.to_thread(_session, settings),
    )
    # A few silent servers would fill the loop's own small pool, which every turn needs.
    thread = ThreadPoolExecutor(1, "imap")
    try:
        async with asyncio.timeout(MAX_SECONDS):
            mails, state, more = await asyncio.wrap_future(thread.submit(_collect, session, look, password))
    except TimeoutError:
        raise UnavailableError(
            f"{settings.host} took more than {MAX_SECONDS} seconds. Try again later."
        ) from None
    finally:
        session.hang_up()
        thread.shutdown(wait=False)
    return PollResult([await _event(mail) for mail in mails], state, look.now if more else None)


def _session(settings: MailSettings) -> "ImapSession":
    from core.automation.sources.imap import ImapSession

    security = settings.security or ("starttls" if settings.port == 143 else "tls")
    return ImapSession(settings.host, settings.port or (993 if security == "tls" else 143), security)


def _collect(
    session: "ImapSession", look: Poll[MailSettings], password: str
) -> tuple[list[_Mail], Any, bool]:
    """Fetch new mail, and return it with the next state and whether more is waiting."""
    settings, now = look.settings, look.now.timestamp()
    with session.signed_in(settings.user, password):
        validity, last = session.open(settings.folder)
        if look.state is None:
            return [], {"validity": validity, "uid": last, "began": now, "looked": now}, False
        state = look.state
        if state["validity"] != validity:
            # The server has numbered its mail anew, so only the time of arrival tells what is new.
            since = max(state["began"], state["looked"] - _CLOCK_SLACK_SECONDS)
            state = state | {"validity": validity, "uid": 0, "since": since, "renumbered": now}
        elif now - state.get("renumbered", now) > _RESTORING_SECONDS:
            state = {key: value for key, value in state.items() if key not in ("since", "renumbered")}
        uids = session.uids(state["uid"], last, state.get("since"))
        new = [
            each
            for each in session.envelopes(uids[:MAX_EVENTS])
            if _counts(each, settings, state.get("since"))
        ]
        mails = [_Mail(each, session.content(each.uid)) for each in new[:MAX_EXCERPTS]]
    if len(new) > MAX_EXCERPTS:
        return mails, state | {"uid": mails[-1].envelope.uid}, True
    if len(uids) > MAX_EVENTS:
        return mails, state | {"uid": uids[MAX_EVENTS - 1]}, True
    return mails, state | {"uid": last, "looked": now}, False


def _counts(envelope: "Envelope", settings: MailSettings, since: float | None) -> bool:
    if since and envelope.arrived < int(since):
        return False
    headers = parse_headers(envelope.raw_headers)
    return is_from(headers, settings.senders) and mentions(words(headers["Subject"]), settings.subjects)


async def _event(mail: _Mail) -> SourceEvent:
    envelope, headers = mail.envelope, parse_headers(mail.envelope.raw_headers)
    fields = {name: words(headers[name]) for name in ("From", "To", "Cc", "Date", "Subject")}
    parts, body = mail.content
    text = "[Not read: it is damaged, or has just been deleted.]"
    with suppress(*MALFORMED):
        if parts:
            fields["Attachments"] = "; ".join(part.label for part in parts if not part.is_text)
            text = await main.text(body) if (main := main_text(parts)) else ""
    title = f"Mail from {line(fields['From'], 80) or 'nobody'}: {fields['Subject'] or '(no subject)'}"
    # Not by UID, which changes when the server numbers anew or a Gmail label is put on again.
    return SourceEvent(
        digest(envelope.raw_headers, envelope.arrived, envelope.size), line(title), sheet(fields, text)
    )
