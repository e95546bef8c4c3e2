"""The SQL that reads figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, LiteralString

from core.base.db import Sql, sql
from core.chat import TURN
from core.ops.figures.periods import Period
from core.ops.figures.tally_store import EVERYONE, SPENDING

Grouping = Literal["workspace", "agent", "model", "person"]
_IN_PERIOD = "at >= %(start)s AND at < %(end)s"
_COLUMNS: dict[str, LiteralString] = {name: name for name in ("at", "workspace", "agent", "model", "person")}


@dataclass(frozen=True)
class Scope:
    """Whose runs a question is about. None leaves a choice open, and an empty name means runs without one."""

    workspaces: Sequence[str] | None
    agent: str | None = None
    model: str | None = None
    person: str | None = None

    @property
    def where(self) -> LiteralString:
        """The condition on a table with these columns, for a statement that is given `params`."""
        conditions: list[tuple[object, LiteralString]] = [
            (self.workspaces, "workspace = ANY(%(workspaces)s::text[])"),
            (self.agent, "agent = %(agent)s"),
            (self.model, "model = %(model)s"),
            (self.person, "person = %(person)s"),
        ]
        return " AND ".join(condition for value, condition in conditions if value is not None) or "true"

    @property
    def params(self) -> dict[str, object]:
        return {**vars(self), "workspaces": list(self.workspaces or ())}


def sums(scope: Scope, period: Period, by: Grouping | Literal["at"], most: int) -> Sql:
    """Select the sums of the costliest groups. Spending that is too recent for the totals is read as it is."""
    column = _COLUMNS[by]
    level = "<>" if by == "person" or scope.person is not None else "="
    # There are many people, and a week's totals stand for seven rows of each.
    weeks = period.whole_weeks if by == "person" else (period.end, period.end)
    return sql(
        f"""SELECT {column} AS key, sum(turns) AS turns, sum(failures) AS failures, sum(ups) AS ups,
            sum(downs) AS downs, sum(tokens)::bigint AS tokens, sum(unpriced_tokens)::bigint AS unpriced_tokens,
            sum(cost_usd) AS cost_usd,
            sum(answer_times)::real[] AS answer_times, sum(approval_waits)::real[] AS approval_waits
        FROM (
            SELECT at, workspace, agent, model, person, turns, failures, ups, downs, tokens, unpriced_tokens, cost_usd,
                answer_times, approval_waits
            FROM totals WHERE person {level} '{EVERYONE}' AND (
                span = %(span)s AND at >= %(start)s AND at < %(weeks_start)s
                OR span = 'week' AND at >= %(weeks_start)s AND at < %(weeks_end)s
                OR span = %(span)s AND at >= %(weeks_end)s AND at < %(end)s)
            UNION ALL
            SELECT date_trunc(%(span)s, at, 'UTC'), workspace, agent, model, person, 0, 0, 0, 0, tokens,
                unpriced_tokens, cost_usd, NULL, NULL
            FROM ({SPENDING} WHERE at > (SELECT spending_to FROM tallied) AND {_IN_PERIOD}) AS recent
        ) AS parts WHERE {scope.where} GROUP BY 1 ORDER BY sum(cost_usd) DESC, sum(tokens) DESC, sum(turns) DESC, 1
        LIMIT %(most)s""",
        **scope.params,
        **vars(period),
        weeks_start=weeks[0],
        weeks_end=weeks[1],
        most=most,
    )


def choices(workspaces: Sequence[str]) -> Sql:
    """Select the agents and models that have worked in the past year."""
    return sql(
        f"""SELECT DISTINCT agent, model FROM totals WHERE span = 'day' AND person = '{EVERYONE}'
        AND at > now() - interval '1 year' AND workspace = ANY(%(workspaces)s::text[])""",
        workspaces=list(workspaces),
    )


# A name is taken from a recent request, and stored nowhere else, so it goes when the person is forgotten.
_NAME = f"""(SELECT speaker_name FROM (
        SELECT id FROM run_figures WHERE kind = '{TURN}' AND (workspace, person) = (who.workspace, who.person)
        ORDER BY id DESC LIMIT 5) AS recent,
    LATERAL (SELECT speaker_name FROM runs AS r JOIN messages AS m USING (workspace, conversation)
        WHERE r.id = recent.id AND speaker = who.person LIMIT 1) AS said LIMIT 1)"""


def names(people: Sequence[tuple[str, str]]) -> Sql:
    """Select the names of people, each given by a workspace and a key."""
    return sql(
        f"""SELECT person, {_NAME} AS name
        FROM unnest(%(workspaces)s::text[], %(people)s::text[]) AS who (workspace, person)""",
        workspaces=[workspace for workspace, _ in people],
        people=[person for _, person in people],
    )


def everyone(workspaces: Sequence[str] | None) -> Sql:
    """Select all who have had a turn, with their names. It skips through the index, from each person to the next."""
    first = f"SELECT workspace, person FROM run_figures WHERE kind = '{TURN}'"
    return sql(
        f"""WITH RECURSIVE who AS (
            ({first} ORDER BY 1, 2 LIMIT 1)
            UNION ALL SELECT next.* FROM who, LATERAL (
                {first} AND (workspace, person) > (who.workspace, who.person) ORDER BY 1, 2 LIMIT 1) AS next)
        SELECT person, (SELECT name FROM (
            SELECT {_NAME} AS name FROM (SELECT unnest(places) AS workspace, person) AS who OFFSET 0) AS found
            WHERE name IS NOT NULL LIMIT 1) AS name
        FROM (SELECT person, array_agg(workspace) AS places FROM who
              WHERE {Scope(workspaces).where} GROUP BY 1) AS people""",
        **Scope(workspaces).params,
    )
