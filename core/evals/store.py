"""The SQL of evals: what they read of the live tables and of their own, and the one row that they leave."""

from collections.abc import Collection
from typing import LiteralString

from core.base.db import Sql, as_json, sql
from core.evals.report import Report
from core.memory.recall import WHOLE_WORKSPACE

KEPT_EVALS = 100


def save(report: Report, *, is_whole: bool) -> tuple[Sql, Sql]:
    """Add an eval's summary to the live database, and drop the workspace's oldest."""
    cases = [
        {
            "name": case.name,
            "agent": case.agent,
            "status": case.status,
            "passes": case.passes,
            "attempts": len(case.attempts),
        }
        for case in report.cases
    ]
    return (
        sql(
            """INSERT INTO evals (workspace, model, configuration, commit, is_whole, cases, tokens, cost_usd, seconds)
            VALUES (%(workspace)s, %(model)s, %(version)s, %(commit)s, %(is_whole)s, %(cases)s, %(tokens)s, %(cost)s,
                    %(seconds)s)""",
            **vars(report) | {"cases": as_json(cases)},
            is_whole=is_whole,
            tokens=report.tokens,
            cost=report.cost,
        ),
        sql(
            """DELETE FROM evals WHERE id IN (
                SELECT id FROM evals WHERE workspace = %(workspace)s ORDER BY id DESC OFFSET %(kept)s)""",
            workspace=report.workspace,
            kept=KEPT_EVALS,
        ),
    )


def copy_knowledge(live: LiteralString, workspace: str, sources: Collection[str]) -> list[Sql]:
    """Copy these sources' documents from the live schema, with their index. None belongs to a channel."""
    params = {"workspace": workspace, "sources": list(sources), "everyone": WHOLE_WORKSPACE}
    document = "workspace, source, audience, name, conversation, requester, digest, title, text, link"
    passage = "id, workspace, audience, kind, source, speaker, speaker_name, text, link, said_at, words, tags"
    vector = "passage, space, workspace, audience, kind, sketch, vector"
    sync = "workspace, name, synced_at, revision, failure"
    return [
        # One statement, so that it sees the live tables at one moment.
        sql(
            f"""WITH documents_copied AS (
                INSERT INTO documents ({document}) SELECT {document} FROM {live}.documents
                WHERE workspace = %(workspace)s AND audience = %(everyone)s
                  AND split_part(name, '/', 1) = ANY(%(sources)s) RETURNING source
            ), passages_copied AS (
                INSERT INTO passages ({passage}) OVERRIDING SYSTEM VALUE SELECT {passage} FROM {live}.passages
                WHERE workspace = %(workspace)s AND kind = 'document'
                  AND source IN (SELECT source FROM documents_copied) RETURNING id
            ), vectors_copied AS (
                INSERT INTO vectors ({vector}) SELECT {vector} FROM {live}.vectors
                WHERE passage IN (SELECT id FROM passages_copied)
            )
            INSERT INTO knowledge_syncs ({sync}) SELECT {sync} FROM {live}.knowledge_syncs
            WHERE workspace = %(workspace)s AND name = ANY(%(sources)s)""",
            **params,
        ),
        sql("DELETE FROM unembedded WHERE passage IN (SELECT passage FROM vectors)"),
        sql("SELECT setval(pg_get_serial_sequence('passages', 'id'), max(id)) FROM passages"),
    ]


ANALYZE = sql("ANALYZE documents, passages, postings, vectors")


def at_work(audience: str, kinds: Collection[str]) -> Sql:
    """A row if a channel has a run with work to do now, as opposed to waiting for someone."""
    return sql(
        """SELECT FROM runs WHERE finished_at IS NULL AND audience = %(audience)s AND kind = ANY(%(kinds)s)
        AND (status <> 'waiting' OR due_at <= clock_timestamp()) LIMIT 1""",
        audience=audience,
        kinds=list(kinds),
    )


def runs_in(audience: str) -> Sql:
    """Select a channel's runs, oldest first, each with its journal."""
    return sql(
        """SELECT kind, status, input, result, ending, coalesce(
            (SELECT json_object_agg(step, payload ORDER BY id) FROM journal WHERE run_id = runs.id), '{}') AS journal
        FROM runs WHERE audience = %(audience)s ORDER BY id""",
        audience=audience,
    )


def latest(workspace: str, agents: Collection[str], most: int) -> Sql:
    """Select each agent's latest evals, newest first, with how its own cases went."""
    return sql(
        """SELECT agent, at, model, configuration, commit, is_whole, own.*
        FROM unnest(%(agents)s::text[]) AS agent, LATERAL (
            SELECT * FROM evals WHERE workspace = %(workspace)s
                AND cases @> jsonb_build_array(jsonb_build_object('agent', agent)) ORDER BY id DESC LIMIT %(most)s
        ) AS eval, LATERAL (
            SELECT count(*) AS total, count(*) FILTER (WHERE one ->> 'status' = 'passed') AS passed,
                coalesce(array_agg(one ->> 'name') FILTER (WHERE one ->> 'status' <> 'passed'), '{}') AS not_passed
            FROM jsonb_array_elements(cases) AS one WHERE one ->> 'agent' = agent) AS own
        ORDER BY eval.id DESC""",
        workspace=workspace,
        agents=list(agents),
        most=most,
    )
