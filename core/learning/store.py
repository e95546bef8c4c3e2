"""The SQL of lessons. The database itself removes one whose messages are deleted or edited: see migration 0026."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import timedelta

from core.base.db import Database, Row, Sql, as_json, sql
from core.base.erasure import Erasure
from core.base.records import load
from core.chat import Person
from core.chat.reach_store import Reach, in_reach
from core.content.skills.store import VISIBLE_LESSON
from core.learning.lesson import LEARN, Draft, Lesson, State
from core.memory.consent_store import REMEMBERED
from core.memory.recall.search_store import public_channel
from core.runs import Origin, Run
from core.runs import store as runs

_HERE = "workspace = %(workspace)s AND conversation = %(conversation)s"
_LESSONS = """SELECT l.*,
        NOT EXISTS (SELECT FROM channels WHERE key = ANY(l.audiences) AND visibility <> 'public') AS is_public,
        EXISTS (SELECT FROM documents AS d WHERE d.workspace = l.workspace
                AND source = l.audience || ' learned/' || substring(l.path FROM '[^/]*$')) AS is_indexed
    FROM lessons AS l"""


async def visible(db: Database, workspace: str, audience: str, *, waiting: bool = False) -> list[Lesson]:
    """What has been learned and may be seen in a channel, oldest first, and with `waiting` the cards that wait."""
    return await listed(db, Reach([workspace], audience), waiting=waiting)


async def listed(db: Database, reach: Reach, *, waiting: bool = False) -> list[Lesson]:
    """The lessons that hold no words from out of reach, oldest first."""
    query = reach.sql(
        f"""{_LESSONS} WHERE workspace = ANY(%(workspaces)s)
            AND (state = 'learned' OR %(waiting)s AND state = 'offered')
            AND NOT EXISTS (SELECT FROM unnest(l.audiences) AS drawn_from WHERE NOT {in_reach("drawn_from")})
        ORDER BY decided_at, id""",
        waiting=waiting,
    )
    return load(list[Lesson], await db.rows(query))


async def public_audience(db: Database, workspace: str) -> str:
    """The channel from which the command line looks, unless it is given one."""
    channel = await db.row(public_channel(workspace))
    return channel["key"] if channel else ""


async def find(db: Database, lesson_id: int, origin: Origin) -> Lesson | None:
    """A lesson in any state, if it was drafted in this very channel and all that it builds on is visible there."""
    query = f"{_LESSONS} WHERE id = %(id)s AND audience = %(audience)s AND {VISIBLE_LESSON}"
    row = await db.row(sql(query, **vars(origin), id=lesson_id))
    return load(Lesson, row) if row else None


def channels_out_of_sight(workspace: str, audience: str) -> Sql:
    return sql(
        f"""SELECT DISTINCT audience FROM lessons
        WHERE workspace = %(workspace)s AND state = 'learned' AND NOT ({VISIBLE_LESSON}) ORDER BY 1""",
        workspace=workspace,
        audience=audience,
    )


def counts(origin: Origin, period: timedelta) -> Sql:
    """Select what the limits go by. `ever` numbers the thread's runs, so that two commands at once start one."""
    return sql(
        f"""SELECT count(*) FILTER (WHERE {_HERE}) AS ever,
            count(*) FILTER (WHERE {_HERE} AND finished_at IS NULL) AS unfinished,
            count(*) FILTER (WHERE created_at > now() - %(period)s::interval) AS lately,
            (SELECT count(*) FROM lessons WHERE workspace = %(workspace)s) AS lessons
        FROM runs WHERE workspace = %(workspace)s AND kind = '{LEARN}'""",
        **vars(origin),
        period=period,
    )


def verdicts(origin: Origin) -> Sql:
    """Select what people have made of a thread: its state at the help desk, and its latest thumb."""
    return sql(
        f"""SELECT q.state, q.message AS question, q.asker, q.handed_over_at, thumb.up, thumb.run_key
        FROM (SELECT) AS always LEFT JOIN LATERAL (
            SELECT state, message, (SELECT speaker FROM messages WHERE id = message) AS asker,
                (SELECT created_at FROM runs WHERE key = card AND input ->> 'state' = 'escalated') AS handed_over_at
            FROM help_questions WHERE {_HERE}) AS q ON true
        LEFT JOIN LATERAL (
            SELECT up, key AS run_key FROM feedback AS f JOIN runs AS r ON r.id = run_id
            WHERE r.workspace = %(workspace)s AND conversation = %(conversation)s
            ORDER BY r.id DESC, f.at DESC LIMIT 1) AS thumb ON true""",
        **vars(origin),
    )


def said(origin: Origin, most: int) -> Sql:
    """Select the thread's latest messages from which something may be drawn, oldest first."""
    return sql(
        f"""SELECT * FROM (
            SELECT id, role, speaker, speaker_name, from_bot, text, md5(text) AS digest, link, run_key, sent_at,
                position, (SELECT coalesce((result ->> 'joined')::bigint, id) FROM runs
                           WHERE key = m.run_key AND kind = 'turn') AS turn,
                coalesce(heard_at, sent_at) AS heard_at, attachments IS NOT NULL AS has_files
            FROM messages AS m WHERE {_HERE} AND audience = %(audience)s AND {REMEMBERED}
            ORDER BY sent_at DESC, id DESC LIMIT %(most)s) AS latest
        ORDER BY sent_at, id""",
        **vars(origin),
        most=most,
    )


def behind_case(origin: Origin, question: Row, *, with_earlier: bool) -> Sql:
    """Select the messages that a case may quote: those before its question, and its turn's results.

    What memory returned is in no case, and changes whenever anything at all is forgotten.
    """
    return sql(
        f"""SELECT id, md5(text) AS digest FROM messages AS m WHERE {_HERE} AND (
            role <> 'tool' AND %(with_earlier)s AND position < %(position)s
            OR role = 'tool' AND run_key = (SELECT key FROM runs WHERE id = %(turn)s) AND NOT EXISTS (
                SELECT FROM messages, json_array_elements(data -> 'calls') AS call
                WHERE {_HERE} AND run_key = m.run_key AND role = 'assistant'
                  AND call ->> 'id' = m.data ->> 'call_id'
                  AND call ->> 'name' IN ('search_memory', 'complete_goal')))""",
        **vars(origin),
        with_earlier=with_earlier,
        position=question["position"],
        turn=question["turn"],
    )


def untrusted_sources(origin: Origin) -> Sql:
    return sql(
        f"SELECT DISTINCT name FROM sources WHERE {_HERE} AND trust = 'untrusted' ORDER BY 1", **vars(origin)
    )


def add(
    run: Run, draft: Draft, case: object, link: str, hint_message: str | None, digests: Mapping[int, str]
) -> Sql:
    """Store a draft, unless a message or the lesson that it was drawn from has changed meanwhile."""
    return sql(
        """WITH base AS (SELECT audiences FROM lessons WHERE id = %(builds_on)s FOR SHARE), added AS (
            INSERT INTO lessons (id, workspace, audience, audiences, conversation, requester, link, hint_message,
                                 kind, name, path, text, skill, diff, test_case, file_version, builds_on)
            SELECT %(id)s, %(workspace)s, %(audience)s,
                ARRAY(SELECT unnest(audiences) FROM base UNION SELECT %(audience)s::text),
                %(conversation)s, %(requester)s, %(link)s, %(hint_message)s, %(kind)s, %(name)s, %(path)s,
                %(text)s, %(skill)s::json, %(diff)s, %(case)s::json, %(file_version)s, %(builds_on)s
            WHERE messages_unchanged(%(messages)s::bigint[], %(digests)s::text[])
              AND (%(builds_on)s::bigint IS NULL OR EXISTS (SELECT FROM base))
              AND NOT EXISTS (SELECT FROM deleted_messages
                              WHERE audience = %(audience)s AND platform_id = %(hint_message)s)
            RETURNING id)
        INSERT INTO lesson_sources SELECT id, unnest(%(messages)s::bigint[]) FROM added""",
        **vars(run.origin),
        **asdict(draft) | {"skill": draft.skill and as_json(draft.skill)},
        id=run.id,
        case=as_json(case),
        link=link,
        hint_message=hint_message,
        messages=list(digests),
        digests=list(digests.values()),
    )


def _or_start_again(run: Run, lesson: Lesson, state: State) -> list[Sql]:
    """Fail the transaction unless the lesson is as it was read, and so is what it changes if it is to be learned.

    The run then starts from the top, and finds out what has happened.
    """
    params = {**vars(run.origin), "run": run.id, "id": lesson.id, "was": lesson.state, "state": state}
    return [
        sql("SELECT pg_advisory_xact_lock(hashtextextended('learn ' || %(workspace)s, 0))", **params),
        sql(
            f"""SELECT hold_run(%(run)s, -1, NULL, '0') WHERE NOT EXISTS (
                SELECT FROM lessons AS l WHERE id = %(id)s AND state = %(was)s
                AND (%(state)s <> 'learned' OR kind <> 'skill' OR builds_on IS NOT DISTINCT FROM (
                    SELECT id FROM lessons WHERE {VISIBLE_LESSON} AND state = 'learned'
                    AND (kind, name, file_version) = (l.kind, l.name, l.file_version)
                    ORDER BY decided_at DESC LIMIT 1))
                AND (%(state)s <> 'learned' OR NOT EXISTS (SELECT FROM lessons WHERE id = l.builds_on AND is_replaced))
                FOR UPDATE)""",
            **params,
        ),
    ]


def offer(lesson_id: int) -> Sql:
    return sql("UPDATE lessons SET state = 'offered' WHERE id = %(id)s AND state = 'drafted'", id=lesson_id)


def decide(run: Run, lesson: Lesson, state: State, person: Person) -> list[Sql]:
    """Decide a lesson once, whoever else presses at the same moment, and wake its card."""
    decided = sql(
        """UPDATE lessons SET state = %(state)s, decider = %(key)s, decider_name = %(name)s,
            decided_at = clock_timestamp() WHERE id = %(id)s""",
        id=lesson.id,
        state=state,
        key=person.key,
        name=person.name,
    )
    return [*_or_start_again(run, lesson, state), decided, wake(lesson.id)]


def wake(lesson_id: int) -> Sql:
    return sql(f"UPDATE runs SET {runs.WAKE} WHERE id = %(id)s AND finished_at IS NULL", id=lesson_id)


def drop_draft(lesson_id: int) -> Sql:
    return sql("DELETE FROM lessons WHERE id = %(id)s AND state <> 'learned'", id=lesson_id)


def remove(lesson_id: int) -> Sql:
    """Remove a lesson, and those that build on it."""
    return sql("DELETE FROM lessons WHERE id = %(id)s", id=lesson_id)


def replace_answer(lesson_id: int) -> Sql:
    return sql("UPDATE lessons SET is_replaced = true WHERE id = %(id)s", id=lesson_id)


def remove_correction(correction: Lesson, old: Lesson, indexing: Sequence[Sql]) -> list[Sql]:
    """Remove an answer, and put back the one that it replaced, unless either has gone since they were read."""
    params = {"id": correction.id, "old": old.id, "workspace": old.workspace}
    return [
        sql(
            """WITH removed AS (DELETE FROM lessons WHERE id = %(id)s RETURNING builds_on)
            UPDATE lessons SET is_replaced = false WHERE id IN (SELECT builds_on FROM removed)""",
            **params,
        ),
        *indexing,
        sql(
            """DELETE FROM documents WHERE workspace = %(workspace)s AND source = %(source)s
            AND NOT EXISTS (SELECT FROM lessons WHERE id = %(old)s AND NOT is_replaced)""",
            **params,
            source=f"{old.audience} {old.document_name}",
        ),
    ]


def erase(erasure: Erasure) -> list[Sql]:
    """Erase the lessons that the subject asked for. One that a person only approved stays, without their name."""
    return [
        erasure.sql(f"DELETE FROM lessons WHERE {erasure.where()}"),
        erasure.sql(
            f"""UPDATE lessons SET decider = '', decider_name = ''
            WHERE decider = %(person)s AND {erasure.where(person="decider", at="decided_at")}"""
        ),
    ]
