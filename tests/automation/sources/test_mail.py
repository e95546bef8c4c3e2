import asyncio
import socket
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

import pytest
from pydantic import ValidationError

from core.automation.sources import mail
from core.automation.sources.mail import MailSettings
from core.automation.sources.mail_text import is_from, parse_headers, words
from core.automation.sources.text import EXCERPT_CHARACTERS
from core.base.errors import WatchbillError
from tests.automation.sources.dovecot import PASSWORD, WIDE_PASSWORD
from tests.automation.sources.watcher import Watcher

ACCOUNT = {"host": "127.0.0.1", "user": "ada@example.com", "password_variable": "MAIL"}


def letter(subject, sender="ada@example.com"):
    return f"From: {sender}\r\nSubject: {subject}\r\n\r\n".encode()


def watch(password=PASSWORD, local_access=None, **settings):
    settings = MailSettings(**ACCOUNT | settings)
    return Watcher(mail.look, settings, secrets={"MAIL": password}, local_access=local_access)


@pytest.mark.parametrize(
    ("sender", "passes"),
    [
        ("Ada <ADA@Example.com>", True),
        ("Lovelace, Ada <ada@example.com>", True),
        ("pager@status.test", True),
        ('"ada@example.com" <eve@evil.test>', False),
        ("ada@example.com <eve@evil.test>", False),
        ("ada@example.com.evil.test", False),
        ("eve@notstatus.test", False),
        ("(" * 5000, False),
        ("", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_senders_are_told_by_address(sender, passes):
    settings = MailSettings(**ACCOUNT, senders=["ada@example.com", "@Status.test"])
    assert is_from(parse_headers(letter("", sender)), settings.senders) == passes


@pytest.mark.parametrize(
    ("raw", "read"),
    [
        (b"=?iso-8859-1?Q?St=F6rung?=\r\n =?utf-8?B?IOmanOWusw==?=", "Störung 障害"),
        ("Störung".encode(), "Störung"),
        (b"St\xf6rung", "Störung"),
        (b"=?no-such?Q?Down?=", "Down"),
        (b"=?utf-8?Q?a=0D=0AFrom:_b=00?=", "a From: b\ufffd"),
        (b"=?utf-7?Q?+2AA-?=", "=?utf-7?Q?+2AA-?="),
    ],
)
def test_a_header_becomes_one_line_of_text(raw, read):
    assert words(parse_headers(b"Subject: " + raw)["Subject"]) == read


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "imap.example.com", "security": "none"}, "in the clear"),
        ({"host": "imaps://example.com:993"}, "no scheme or port"),
        ({"password_variable": "hunter2!"}, "never its value"),
        ({"folder": "a\r\nb DELETE INBOX"}, "line break"),
        ({"senders": ["Ada Lovelace"]}, "not an address"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        MailSettings(**ACCOUNT | settings)


def test_settings_are_read_as_people_type_them():
    settings = MailSettings(**ACCOUNT, folder=2027, senders="a.test, *.b.test", subjects=[503])
    assert (settings.folder, settings.senders, settings.subjects) == (
        "2027",
        ("*@a.test", "*@*.b.test"),
        ("503",),
    )


async def test_a_server_without_starttls_or_with_no_end_gets_no_password_and_is_left(monkeypatch):
    heard, left = [], asyncio.Queue()

    async def serve(reader, writer):
        writer.write(b"* OK ready\r\n")
        async for command in reader:
            heard.append(command)
            if b"LOGIN" not in command:
                writer.write(b"* CAPABILITY IMAP4rev1\r\n" + command.split()[0] + b" OK done\r\n")
        writer.close()
        left.put_nowait(True)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        with pytest.raises(WatchbillError, match="does not offer STARTTLS"):
            await watch(port=port, security="starttls").look()
        assert await left.get() and b"horse" not in b"".join(heard)
        with pytest.raises(WatchbillError, match="local_access"):
            await watch(port=port, security="none", local_access=False).look()
        monkeypatch.setattr(mail, "MAX_SECONDS", 0.3)
        with pytest.raises(WatchbillError, match="took more than"):
            await watch(port=port, security="none").look()
        assert await asyncio.wait_for(left.get(), 10)


@pytest.mark.slow
@pytest.mark.parametrize("security", ["tls", "starttls", "none"])
async def test_only_new_mail_fires_once_and_stays_unread(dovecot, mailbox, security):
    user, client = mailbox
    client.create_folder(folder := "Störungen & 障害")
    client.append(folder, letter("Old alarm"))
    port = dovecot.tls_port if security == "tls" else dovecot.port
    filters = {"senders": ["example.com"], "subjects": ["ALARM"]}
    watcher = watch(user=user, port=port, security=security, folder=folder, **filters)
    assert await watcher.look() == await watcher.look() == []
    for each in (letter("New alarm"), letter("Lunch"), letter("False alarm", "eve@evil.test")):
        client.append(folder, each)
    assert await watcher.titles() == ["Mail from ada@example.com: New alarm"]
    assert await watcher.look() == []
    client.select_folder(folder, readonly=True)
    assert client.search(["UNSEEN", "RECENT"]) == [1, 2, 3, 4]


@pytest.mark.slow
async def test_a_mailbox_that_is_numbered_anew_loses_nothing_and_replays_nothing(
    dovecot, mailbox, monkeypatch
):
    user, client = mailbox
    watcher, now = watch(user=user, port=dovecot.tls_port, folder="Ops"), datetime.now(UTC)
    old, fired = (
        (letter("Old"), (), now - timedelta(minutes=1)),
        (letter("Fired"), (), now + timedelta(minutes=1)),
    )
    client.create_folder("Ops")
    client.append("Ops", *old)
    await watcher.look()
    client.append("Ops", *fired)
    [before] = await watcher.look(minutes=2)
    client.delete_folder("Ops")
    client.create_folder("Ops")
    for each in ((letter("Meanwhile"), (), now + timedelta(minutes=3)), fired, old):
        client.append("Ops", *each)
    monkeypatch.setattr(mail, "MAX_EVENTS", 2)
    meanwhile, again = await watcher.look(minutes=2)
    assert meanwhile.title.endswith("Meanwhile") and again.id == before.id and watcher.again_at
    assert await watcher.look() == [] and not watcher.again_at
    client.append("Ops", *old)
    assert await watcher.look() == await watcher.look(days=2) == []
    client.append("Ops", *old)
    assert await watcher.titles() == ["Mail from ada@example.com: Old"]


@pytest.mark.slow
async def test_text_is_read_in_any_encoding_and_attachments_are_named(dovecot, mailbox):
    user, client = mailbox
    watcher = watch(user=user, port=dovecot.tls_port)
    await watcher.look()
    rich, long = EmailMessage(), EmailMessage()
    rich.set_content("See the HTML.")
    rich.add_alternative("<style>p{}</style><p>Диск <b>полон</b>", "html", charset="koi8-r")
    rich.add_attachment(bytes(3_000_000), "application", "pdf", filename="Übersicht " * 8 + ".pdf")
    rich.get_payload().reverse()
    long.set_content(
        "障害です。\n".encode() * 9 + b"\xff" + b"text\n" * 200_000,
        "text",
        "plain",
        params={"charset": "utf-8"},
    )
    wrong = b"Content-Type: text/plain; charset=no-such\r\n\r\ncaf\xe9\r\n"
    broken = b'Content-Type: multipart/mixed; boundary="x"\r\nFrom: <\r\nDate: never\r\n\r\nno parts'
    trap = b"Content-Type: text/plain; name*0*=a; name*=b\r\nSubject: Trap\r\n\r\nx"
    for each in (rich.as_bytes(), long.as_bytes(), wrong, trap, broken):
        client.append("INBOX", each)
    rich, long, wrong, trap, broken = await watcher.look()
    assert "Übersicht .pdf (application/pdf, about 3,0" in rich.data and rich.data.endswith("Диск **полон**")
    assert long.data.startswith("障害です。\n障害") and len(long.data) == EXCERPT_CHARACTERS
    guess, text = wrong.data.split("\n\n")
    assert guess.startswith("[It is not valid UTF-8") and text == "café"
    assert broken.title == "Mail from <: (no subject)"
    assert trap.title.endswith("Trap")
    client.select_folder("INBOX")
    assert client.search("SEEN") == []


@pytest.mark.slow
async def test_each_usual_failure_names_its_cure(dovecot, mailbox, monkeypatch):
    assert await watch(WIDE_PASSWORD, user="wide", port=dovecot.tls_port).look() == []
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for settings, cause in (
            (
                {"password": "wrong-password"},
                r"refused the sign-in \(\[AUTHENTICATIONFAILED.*Check the password",
            ),
            ({"folder": "Nope"}, "no folder 'Nope'. Set `folder` to one of: INBOX"),
            ({"port": dovecot.port}, "does not begin with TLS"),
            ({"port": closed.getsockname()[1]}, "could not connect"),
            ({"host": "localhost"}, "not valid for 'localhost'"),
        ):
            with pytest.raises(WatchbillError, match=cause):
                await watch(**{"port": dovecot.tls_port} | settings).look()
    monkeypatch.delenv("SSL_CERT_FILE")
    for settings in ({"port": dovecot.tls_port}, {"port": dovecot.port, "security": "starttls"}):
        with pytest.raises(WatchbillError, match="SSL_CERT_FILE"):
            await watch(**settings).look()
