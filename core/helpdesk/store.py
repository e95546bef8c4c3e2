"""The SQL of the help desk."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from core.base.db import Sql, sql
from core.chat.reach_store import Reach, in_reach
from core.runs import Origin
from core.runs import store as runs

State = Literal["open", "unanswered", "escalated", "solved"]
"""An `open` question has an answer that nobody has confirmed. An `unanswered` one has none that rests on a source."""

KEPT_OPEN = timedelta(days=30)
"""How long a question keeps its buttons, and its place in `/questions`."""

_HERE = "q.workspace = %(workspace)s AND q.conversation = %(conversation)s"
_WAKE_CARD = f"""UPDATE runs SET {runs.WAKE} WHERE finished_at IS NULL
    AND key = (SELECT card FROM help_questions AS q WHERE {_HERE})"""
_THREAD = "FROM messages WHERE workspace = %(workspace)s AND conversation = %(conversation)s"
_IN_PERIOD = "q.workspace = ANY(%(workspaces)s) AND q.changed_at >= %(since)s"
# The last condition repeats the console's reach in a form that an index serves, for a viewer who may read few or none.
_IN_REACH = f"""FROM help_questions AS q JOIN messages AS m ON m.id = q.message
    WHERE {_IN_PERIOD} AND q.state = ANY(%(states)s) AND {in_reach("q.audience")}
    AND (%(seen_from)s <> '' OR q.audience = ANY(%(audiences)s::text[]))"""


def question(origin: Origin) -> Sql:
    """Select the thread's question, and whether someone besides its asker has written since it last changed."""
    return sql(
        f"""SELECT q.*, m.speaker AS asker, m.speaker_name AS asker_name, m.text, EXISTS (
            SELECT {_THREAD} AND role = 'user' AND NOT from_bot AND speaker <> m.speaker AND heard_at > q.changed_at
        ) AS is_attended FROM help_questions AS q JOIN messages AS m ON m.id = q.message WHERE {_HERE}""",
        **vars(origin),
    )


def change(origin: Origin, state: State, card: str, request: str | None = None) -> list[Sql]:
    """Give the thread's question a new state and card, and wake the card before. `request` is a run's key.

    An escalated question stays with the people who were called, whatever the bot answers later. Of what the
    requester has just said, the longest message counts as the question: the others greet, or answer a question back.
    """
    params = {**vars(origin), "state": state, "card": card, "request": request}
    return [
        sql(_WAKE_CARD, **params),
        sql(
            f"""INSERT INTO help_questions AS q (workspace, conversation, message, state, card, hand_overs)
            SELECT %(workspace)s, %(conversation)s, id, %(state)s, %(card)s, (%(state)s = 'escalated')::int
            {_THREAD} AND role = 'user' ORDER BY speaker = %(requester)s AND run_key IS NOT NULL DESC,
                run_key = %(request)s OR heard_at > (SELECT changed_at FROM help_questions AS q WHERE {_HERE})
                    IS NOT FALSE DESC, length(text) DESC LIMIT 1
            ON CONFLICT (workspace, conversation) DO UPDATE SET state = excluded.state, card = excluded.card,
                hand_overs = q.hand_overs + excluded.hand_overs, changed_at = now(),
                message = CASE WHEN q.state = 'solved' OR (q.state, excluded.state) = ('open', 'unanswered')
                    THEN excluded.message ELSE q.message END
            WHERE q.state <> 'escalated'""",
            **params,
        ),
    ]


def solve(origin: Origin, by: str) -> list[Sql]:
    solved = f"""UPDATE help_questions AS q SET state = 'solved', solved_by = %(by)s, changed_at = now()
        WHERE {_HERE} AND state <> 'solved'"""
    return [sql(_WAKE_CARD, **vars(origin)), sql(solved, **vars(origin), by=by)]


def said(origin: Origin, most: int) -> Sql:
    """Select the thread's latest messages, newest first."""
    return sql(
        f"SELECT speaker_name, text {_THREAD} AND is_recallable(messages) ORDER BY id DESC LIMIT %(most)s",
        **vars(origin),
        most=most,
    )


def worth_citing(locators: Sequence[str]) -> Sql:
    """Select the cited things that can hold an answer: no earlier question, and none of the bot's own guesses."""
    return sql(
        """SELECT locator FROM unnest(%(locators)s::text[]) AS locator WHERE NOT EXISTS (
            SELECT FROM passages AS p WHERE id = substring(locator FROM '^passage ([0-9]+)$')::bigint
            AND (starts_with(speaker, 'agent:') OR EXISTS (SELECT FROM help_questions WHERE message = p.message)))""",
        locators=list(locators),
    )


def with_files(origin: Origin) -> Sql:
    return sql(
        f"SELECT id, link, attachments {_THREAD} AND attachments IS NOT NULL ORDER BY id", **vars(origin)
    )


def counts(workspaces: Sequence[str], since: datetime) -> Sql:
    """Count the questions in each state, by workspace, whoever may read them."""
    return sql(
        f"SELECT workspace, state, count(*) FROM help_questions AS q WHERE {_IN_PERIOD} GROUP BY 1, 2 ORDER BY 1",
        workspaces=list(workspaces),
        since=since,
    )


def listed(
    reach: Reach, since: datetime, states: Sequence[State], most: int, before: int | None = None
) -> Sql:
    """Select questions, newest first. `before` is the id of the last one of the page before."""
    return reach.sql(
        f"""SELECT q.id, q.workspace, state, changed_at, solved_by, m.audience, speaker_name, text, link, sent_at
        {_IN_REACH} {"AND q.id < %(before)s" if before else ""} ORDER BY q.id DESC LIMIT %(most)s""",
        since=since,
        states=list(states),
        most=most,
        before=before,
    )


def with_likeness(reach: Reach, since: datetime, states: Sequence[State], most: int, close: float) -> Sql:
    """Select the newest questions, each with its `words` and the ids of the newer ones that mean much the same.

    `close` is how far from unrelated towards identical their vectors must be.
    """
    return reach.sql(
        f"""WITH asked AS MATERIALIZED (
            SELECT latest.*, v.space, v.vector, s.unrelated + %(close)s * (1 - s.unrelated) AS least,
                ARRAY(SELECT DISTINCT unnest(CASE WHEN p.id IS NOT NULL AND length(latest.text) <= 1000
                    THEN p.words ELSE recall_words(left(latest.text, 1000)) END)) AS words
            FROM (SELECT q.id, q.workspace, state, changed_at, q.message, text, link {_IN_REACH}
                  ORDER BY q.changed_at DESC LIMIT %(most)s) AS latest
                LEFT JOIN passages AS p USING (message) LEFT JOIN vectors AS v ON v.passage = p.id
                LEFT JOIN vector_spaces AS s ON s.id = v.space)
        SELECT id, workspace, state, changed_at, text, link, words, ARRAY(
            SELECT b.id FROM asked AS b WHERE a.least IS NOT NULL
            AND CASE WHEN b.id > a.id AND b.space = a.space THEN -(a.vector <#> b.vector) >= a.least END) AS close
        FROM asked AS a ORDER BY id DESC""",
        since=since,
        states=list(states),
        most=most,
        close=close,
    )


def similarity(one: str, other: str) -> Sql:
    return sql("SELECT -(%(one)s::halfvec <#> %(other)s::halfvec) AS similarity", one=one, other=other)


def copy_request(origin: Origin, request: str, there: Origin, key: str) -> Sql:
    """Store the message of the run `request` in another workspace too, for the run `key`."""
    kept = (
        "audience, conversation, platform_id, role, speaker, speaker_name, text, sent_at, link, attachments"
    )
    return sql(
        f"""WITH copied AS (
            INSERT INTO messages (workspace, run_key, heard_at, {kept}) SELECT %(there)s, %(key)s, now(), {kept}
            {_THREAD} AND run_key = %(request)s AND role = 'user' ON CONFLICT DO NOTHING RETURNING speaker)
        INSERT INTO conversations (workspace, key, audience, partner)
        SELECT %(there)s, %(conversation)s, %(audience)s, speaker FROM copied ON CONFLICT DO NOTHING""",
        **vars(origin),
        request=request,
        there=there.workspace,
        key=key,
    )
