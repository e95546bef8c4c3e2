"""The SQL of channels, conversations, messages and the outbox."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from core.base.db import Database, Sql, as_json, sql
from core.chat.inputs import Channel, Message
from core.runs import Origin

_HERE = "workspace = %(workspace)s AND key = %(conversation)s"


# A channel without a name has not been looked up, and an import knows no more of a realm than its platform.
_KNOWS_REALM = "(visibility = 'direct' OR %(name)s::text IS NOT NULL AND %(realm)s NOT LIKE '%%:')"


def note_channel(channel: Channel) -> tuple[Sql, Sql]:
    """Store a channel. It takes two statements, as an upsert would lock the row for every message."""
    params = vars(channel)
    return (
        sql(
            """INSERT INTO channels (key, realm, name, visibility, seen_at)
            VALUES (%(key)s, %(realm)s, %(name)s, coalesce(%(visibility)s, 'private'),
                    CASE WHEN %(visibility)s::text IS NULL THEN '-infinity' ELSE %(seen_at)s::timestamptz END)
            ON CONFLICT DO NOTHING""",
            **params,
        ),
        sql(
            f"""UPDATE channels SET name = coalesce(%(name)s, name), seen_at = %(seen_at)s,
                visibility = coalesce(%(visibility)s, visibility),
                realm = CASE WHEN {_KNOWS_REALM} THEN %(realm)s ELSE realm END
            WHERE key = %(key)s AND seen_at <= %(seen_at)s
              AND (name IS DISTINCT FROM coalesce(%(name)s, name) OR visibility <> %(visibility)s
                   OR ({_KNOWS_REALM} AND realm <> %(realm)s))""",
            **params,
        ),
    )


def visibility(channel: str) -> Sql:
    return sql("SELECT visibility FROM channels WHERE key = %(key)s", key=channel)


def channels(keys: Sequence[str]) -> Sql:
    return sql("SELECT * FROM channels WHERE key = ANY(%(keys)s)", keys=list(keys))


def public_channels(surface: str) -> Sql:
    return sql(
        """SELECT key FROM channels WHERE visibility = 'public' AND starts_with(key, %(surface)s || ':')
        AND key IN (SELECT audience FROM conversations)""",
        surface=surface,
    )


def former_key(channel: str) -> Sql:
    """Select the key that a channel had before the platform gave it another id."""
    return sql(
        "SELECT claim FROM channel_pins WHERE channel = %(channel)s AND strpos(claim, ':#') = 0",
        channel=channel,
    )


def pinned(pins: Mapping[str, str], address: str) -> str:
    """The key that a channel's name, or its former key, stands for now."""
    key = pins.get(address, address)
    return pins.get(key, key)


def pin(claim: str, channel: str) -> Sql:
    return sql(
        "INSERT INTO channel_pins VALUES (%(claim)s, %(channel)s) ON CONFLICT DO NOTHING",
        claim=claim,
        channel=channel,
    )


async def pins(db: Database, *first: Sql) -> dict[str, str]:
    """Run the statements `first`, and then return each pinned name's channel."""
    rows = await db.rows(*first, sql("SELECT claim, channel FROM channel_pins"))
    return {row["claim"]: row["channel"] for row in rows}


def chosen_workspace(channel: str) -> Sql:
    return sql("SELECT workspace FROM chosen_workspaces WHERE audience = %(channel)s", channel=channel)


def choose_workspace(channel: str, workspace: str) -> Sql:
    return sql(
        """INSERT INTO chosen_workspaces VALUES (%(channel)s, %(workspace)s)
        ON CONFLICT (audience) DO UPDATE SET workspace = excluded.workspace""",
        channel=channel,
        workspace=workspace,
    )


def group_members(group: str, kept: timedelta, kept_per_group: timedelta) -> tuple[Sql, Sql]:
    """Select a user group's members, or null if they must be read again, and its count of changes.

    They are kept for `kept`, or for `kept_per_group` times the number of groups in use if that is longer.
    """
    return (
        sql("INSERT INTO user_groups (key) VALUES (%(key)s) ON CONFLICT DO NOTHING", key=group),
        sql(
            """SELECT changes, CASE WHEN now() - read_at < greatest(%(kept)s::interval, %(each)s::interval * (
                SELECT count(*) FROM user_groups WHERE read_at > now() - interval '1 hour')) THEN members END AS members
            FROM user_groups WHERE key = %(key)s""",
            key=group,
            kept=kept,
            each=kept_per_group,
        ),
    )


def note_group_members(group: str, members: Sequence[str], changes: int) -> Sql:
    """Store them, unless the group has changed since its count was `changes`."""
    return sql(
        """UPDATE user_groups SET members = %(members)s::text[], read_at = now()
        WHERE key = %(key)s AND changes = %(changes)s""",
        key=group,
        members=list(members),
        changes=changes,
    )


def note_group_change(group: str) -> Sql:
    return sql("UPDATE user_groups SET members = NULL, changes = changes + 1 WHERE key = %(key)s", key=group)


def remembered(channel: str, since: datetime) -> Sql:
    """The ids of a channel's messages, the agents' too, each with its conversation."""
    return sql(
        """SELECT platform_id, conversation FROM messages
        WHERE audience = %(channel)s AND platform_id IS NOT NULL AND sent_at >= %(since)s
        UNION SELECT platform_id, conversation FROM replies JOIN runs ON id = run_id
        WHERE replies.audience = %(channel)s AND created_at >= %(since)s""",
        channel=channel,
        since=since,
    )


def direct_channels(surface: str, limit: int) -> Sql:
    return sql(
        """SELECT c.key FROM channels AS c JOIN conversations ON audience = c.key
        WHERE visibility = 'direct' AND starts_with(c.key, %(prefix)s)
        GROUP BY c.key ORDER BY max(active_at) DESC LIMIT %(limit)s""",
        prefix=f"{surface}:",
        limit=limit,
    )


def heard_until(surface: str) -> Sql:
    return sql("SELECT heard_until FROM gateway_marks WHERE surface = %(surface)s", surface=surface)


def mark_heard(surface: str, until: datetime) -> Sql:
    return sql(
        """INSERT INTO gateway_marks VALUES (%(surface)s, %(until)s)
        ON CONFLICT (surface) DO UPDATE SET heard_until = excluded.heard_until""",
        surface=surface,
        until=until,
    )


def add_message(workspace: str, message: Message, run_key: str | None = None, *, aside: bool = False) -> Sql:
    """Store a message once. The first time, a request makes its sender the partner, and an aside ends that.

    What may be either is stored as an aside with a run, which sets the partner if it answers.
    A request whose run exists was stored before. It may have been forgotten since, or belong to another workspace.
    """
    if run_key and not aside:
        effect = """INSERT INTO conversations (workspace, key, audience, partner)
            SELECT %(workspace)s, %(conversation)s, %(audience)s, %(speaker)s FROM added
            ON CONFLICT (workspace, key) DO UPDATE SET partner = excluded.partner, quiet = false, active_at = now()"""
    elif aside:
        effect = f"UPDATE conversations SET partner = NULL WHERE {_HERE} AND EXISTS (SELECT FROM added)"
    else:
        effect = "SELECT FROM added"
    return sql(
        f"""WITH added AS (
            INSERT INTO messages AS m (workspace, audience, conversation, platform_id, role, speaker,
                                       speaker_name, text, run_key, sent_at, link, attachments, from_bot, heard_at)
            SELECT %(workspace)s, %(audience)s, %(conversation)s, %(id)s, 'user', %(speaker)s,
                   %(name)s, %(text)s, %(run_key)s, %(sent_at)s, %(link)s, %(attachments)s, %(from_bot)s,
                   CASE WHEN %(is_live)s AND NOT %(from_bot)s THEN now() END
            WHERE NOT EXISTS (SELECT FROM deleted_messages WHERE audience = %(audience)s AND platform_id = %(id)s)
              AND NOT EXISTS (SELECT FROM runs WHERE key = %(run_key)s)
            ON CONFLICT (workspace, audience, platform_id) DO UPDATE SET run_key = excluded.run_key
            WHERE m.run_key IS NULL AND excluded.run_key IS NOT NULL RETURNING id
        ) {effect}""",
        workspace=workspace,
        audience=message.channel.key,
        conversation=message.conversation,
        id=message.id,
        speaker=message.sender.key,
        name=message.sender.name,
        text=message.full_text,
        run_key=run_key,
        sent_at=message.sent_at,
        link=message.link,
        is_live=bool(run_key) or aside,
        from_bot=message.sender.standing == "bot" or message.app is not None,
        attachments=as_json(message.attachments) if message.attachments else None,
    )


def standing_of(workspace: str, message: Message) -> Sql:
    """Select a thread's partner, opener and other speakers, if the bot takes part in it and the message is new."""
    return sql(
        f"""SELECT partner, ARRAY(
            SELECT DISTINCT speaker_name FROM messages WHERE workspace = c.workspace AND conversation = c.key
              AND role = 'user' AND speaker <> %(speaker)s) AS others,
            (SELECT speaker FROM messages WHERE workspace = c.workspace AND conversation = c.key
                ORDER BY id LIMIT 1) AS opener,
            EXISTS (SELECT FROM runs WHERE workspace = c.workspace AND conversation = c.key AND finished_at IS NULL
                AND kind = 'turn' AND status = 'waiting') AS turn_waits
        FROM conversations AS c WHERE {_HERE} AND NOT quiet AND NOT EXISTS (
            SELECT FROM messages WHERE workspace = c.workspace AND audience = c.audience AND platform_id = %(id)s)""",
        workspace=workspace,
        conversation=message.conversation,
        speaker=message.sender.key,
        id=message.id,
    )


def set_partner(origin: Origin, partner: str | None) -> Sql:
    return sql(
        f"UPDATE conversations SET partner = %(partner)s WHERE {_HERE}", **vars(origin), partner=partner
    )


def fall_quiet(origin: Origin) -> Sql:
    """Take no part in a thread until someone mentions the bot there."""
    return sql(f"UPDATE conversations SET quiet = true, partner = NULL WHERE {_HERE}", **vars(origin))


def conversation(origin: Origin) -> Sql:
    return sql(f"SELECT agent, settings, quiet FROM conversations WHERE {_HERE}", **vars(origin))


def update_conversation(origin: Origin, agent: str | None = None, settings: Mapping[str, Any] = {}) -> Sql:
    return sql(
        """INSERT INTO conversations AS c (workspace, key, audience, agent, settings)
        VALUES (%(workspace)s, %(conversation)s, %(audience)s, %(agent)s, %(settings)s)
        ON CONFLICT (workspace, key) DO UPDATE
        SET agent = coalesce(excluded.agent, c.agent), settings = c.settings || excluded.settings""",
        **vars(origin),
        agent=agent,
        settings=as_json(settings),
    )


def visible_channels(audience: str) -> Sql:
    return sql("SELECT audiences_visible_in(%(audience)s) AS key", audience=audience)


def visible_addresses(audience: str) -> Sql:
    """Select each way in which YAML can name the visible channels. An unpinned name may have passed to another."""
    return sql(
        """WITH seen AS (SELECT audiences_visible_in(%(audience)s) AS key)
        SELECT key AS address FROM seen
        UNION SELECT claim FROM channel_pins JOIN seen ON channel = key
        UNION SELECT address FROM channels, concat(split_part(key, ':', 1), ':#', lower(name)) AS address
        WHERE key = %(audience)s AND address NOT IN (SELECT claim FROM channel_pins)""",
        audience=audience,
    )


def outbox(run_id: int) -> Sql:
    return sql("SELECT slot, content, receipt, delivered FROM outbox WHERE run_id = %(id)s", id=run_id)


def open_cards(origin: Origin) -> Sql:
    """Select the conversation's open cards, newest first."""
    return sql(
        """SELECT content FROM outbox JOIN runs ON id = run_id WHERE workspace = %(workspace)s
            AND conversation = %(conversation)s AND finished_at IS NULL
            AND json_array_length(content -> 'buttons') > 0 ORDER BY id DESC""",
        **asdict(origin),
    )


def put_in_outbox(run_id: int, slot: str, content: object, receipt: object, *, delivered: bool) -> Sql:
    return sql(
        """INSERT INTO outbox VALUES (%(id)s, %(slot)s, %(content)s, %(receipt)s, %(delivered)s)
        ON CONFLICT (run_id, slot) DO UPDATE
        SET content = excluded.content, receipt = excluded.receipt, delivered = excluded.delivered""",
        id=run_id,
        slot=slot,
        content=as_json(content),
        receipt=as_json(receipt),
        delivered=delivered,
    )


def channel_named(origin: Origin, name: str) -> Sql:
    """Select the visible channels with this name or id, the likeliest first."""
    return sql(
        """SELECT key FROM channels WHERE key IN (SELECT * FROM audiences_visible_in(%(audience)s))
            AND (lower(name) = lower(%(name)s) OR split_part(key, ':', 2) = %(name)s)
        ORDER BY visibility <> 'public', key <> %(audience)s, key""",
        **asdict(origin),
        name=name,
    )


def is_visible(origin: Origin, channel: str) -> Sql:
    """Select a row if what is said in the channel may be shown at the origin."""
    return sql(
        "SELECT WHERE %(there)s IN (SELECT * FROM audiences_visible_in(%(audience)s))",
        **asdict(origin),
        there=channel,
    )


def messages_holding(origin: Origin, text: str) -> Sql:
    return sql(
        """SELECT speaker, text FROM messages WHERE workspace = %(workspace)s
        AND conversation = %(conversation)s AND role = 'user' AND strpos(text, %(text)s) > 0""",
        **asdict(origin),
        text=text,
    )


def has_spoken(origin: Origin) -> Sql:
    """Select a row if the requester has written in the conversation."""
    return sql(
        """SELECT FROM messages WHERE workspace = %(workspace)s AND conversation = %(conversation)s
        AND speaker = %(requester)s LIMIT 1""",
        **asdict(origin),
    )


def is_direct(channel: str) -> Sql:
    return sql("SELECT FROM channels WHERE key = %(key)s AND visibility = 'direct'", key=channel)


def add_private_channel(key: str) -> Sql:
    """Add a channel that stands for a place outside any chat platform."""
    return sql(
        "INSERT INTO channels VALUES (%(key)s, %(key)s, NULL, 'private', now()) ON CONFLICT DO NOTHING",
        key=key,
    )


def realms() -> Sql:
    return sql("SELECT DISTINCT realm FROM channels")


def any_channel(origin: Origin) -> Sql:
    """Select a channel of the origin's surface, if possible one in which its workspace has worked."""
    return sql(
        """SELECT key AS audience FROM channels WHERE starts_with(key, %(surface)s || ':') AND visibility <> 'direct'
        ORDER BY key IN (SELECT audience FROM conversations WHERE workspace = %(workspace)s) DESC, key LIMIT 1""",
        **vars(origin),
    )
