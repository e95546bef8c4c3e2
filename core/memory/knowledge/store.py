"""The SQL of documents. Their passages go when they do."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from core.base.db import Sql, sql
from core.base.erasure import Erasure
from core.chat.reach_store import Reach, in_reach, with_words
from core.memory.knowledge.pages import Page
from core.memory.recall import WHOLE_WORKSPACE, add_passage, remove_passages
from core.memory.recall.query_hints import file_stem, with_parts


@dataclass(frozen=True)
class KnowledgeDocument:
    workspace: str
    audience: str
    name: str
    """An address, a file's name or a path. Each audience has its own, so none can replace another's."""
    conversation: str = ""
    requester: str = ""
    digest: str = ""

    @property
    def source(self) -> str:
        return f"{self.audience} {self.name}"


def put(document: KnowledgeDocument, page: Page) -> list[Sql]:
    """Store a document, in one transaction. The first statement takes a lock, so two at once leave one version."""
    workspace, source = document.workspace, document.source
    noted = sql(
        """INSERT INTO documents (workspace, source, audience, name, conversation, requester, digest, title, text, link)
        VALUES (%(workspace)s, %(source)s, %(audience)s, %(name)s, %(conversation)s, %(requester)s, %(digest)s,
                %(title)s, %(text)s, %(link)s)
        ON CONFLICT (workspace, source) DO UPDATE SET conversation = excluded.conversation,
            requester = excluded.requester, digest = excluded.digest, created_at = now(),
            title = excluded.title, text = excluded.text, link = excluded.link""",
        **asdict(document),
        source=source,
        title=page.title,
        text=page.text,
        link=page.link,
    )
    about, names = (document.requester, document.name), with_parts(f"{page.title} {file_stem(document.name)}")
    return [
        noted,
        remove_passages(workspace, "document", source),
        *(
            add_passage(workspace, document.audience, "document", source, *about, piece, page.link, names)
            for piece in page.pieces
        ),
    ]


def remove(document: KnowledgeDocument) -> Sql:
    return sql(
        "DELETE FROM documents WHERE workspace = %(workspace)s AND source = %(source)s",
        workspace=document.workspace,
        source=document.source,
    )


def versions(workspace: str, source: str) -> Sql:
    """Select the path and the digest of each document of a source, or of the workspace's folder."""
    return sql(
        f"""SELECT substr(name, length(%(source)s) + 2) AS path, digest FROM documents
        WHERE workspace = %(workspace)s AND audience = '{WHOLE_WORKSPACE}' AND starts_with(name, %(source)s || '/')""",
        workspace=workspace,
        source=source,
    )


def of_other_sources(workspace: str, kept: Sequence[str]) -> Sql:
    """Forget the syncs of the sources that are not among `kept`, and select the names of their documents."""
    return sql(
        f"""WITH forgotten AS (DELETE FROM knowledge_syncs WHERE workspace = %(workspace)s AND name <> ALL(%(kept)s))
        SELECT name FROM documents WHERE workspace = %(workspace)s AND audience = '{WHOLE_WORKSPACE}'
        AND split_part(name, '/', 1) <> ALL(%(kept)s)""",
        workspace=workspace,
        kept=list(kept),
    )


def syncs(workspace: str) -> Sql:
    return sql(
        f"""SELECT name, synced_at, revision, failure, (SELECT count(*) FROM documents AS d
            WHERE d.workspace = s.workspace
                AND starts_with(d.source, '{WHOLE_WORKSPACE} ' || s.name || '/')) AS documents
        FROM knowledge_syncs AS s WHERE workspace = %(workspace)s ORDER BY name""",
        workspace=workspace,
    )


def note_sync(workspace: str, name: str, revision: str | None, failure: str) -> Sql:
    return sql(
        """INSERT INTO knowledge_syncs AS s
        VALUES (%(workspace)s, %(name)s, CASE %(failure)s WHEN '' THEN now() END, coalesce(%(revision)s, ''),
                %(failure)s)
        ON CONFLICT (workspace, name) DO UPDATE SET synced_at = coalesce(excluded.synced_at, s.synced_at),
            revision = coalesce(%(revision)s, s.revision), failure = excluded.failure""",
        workspace=workspace,
        name=name,
        revision=revision,
        failure=failure,
    )


def visible(
    reach: Reach, limit: int | None = None, *, source: str = "", search: str = "", skip: int = 0
) -> Sql:
    """Select documents, newest first, each with the `total` of all that match. A search reads names and titles."""
    return reach.sql(
        f"""SELECT workspace, name, title, link, audience, requester, created_at, count(*) OVER () AS total
        FROM documents WHERE workspace = ANY(%(workspaces)s) AND (audience = %(all)s OR {in_reach()})
            {"AND starts_with(source, %(prefix)s)" if source else ""}
            {"AND name || ' ' || title ILIKE ALL(%(words)s)" if search.strip() else ""}
        ORDER BY created_at DESC, name LIMIT %(limit)s OFFSET %(skip)s""",
        all=WHOLE_WORKSPACE,
        prefix=f"{WHOLE_WORKSPACE} {source}/",
        words=with_words(search),
        limit=limit,
        skip=skip,
    )


def erase(erasure: Erasure) -> list[Sql]:
    """Erase ingested documents. The folder's files are configuration, and stay."""
    return [erasure.sql(f"DELETE FROM documents WHERE audience <> '{WHOLE_WORKSPACE}' AND {erasure.where()}")]


def uploads(workspace: str, conversation: str) -> Sql:
    """Select the thread's messages with files, oldest first."""
    return sql(
        """SELECT platform_id, link, attachments FROM messages WHERE workspace = %(workspace)s
        AND conversation = %(conversation)s AND attachments IS NOT NULL ORDER BY sent_at""",
        workspace=workspace,
        conversation=conversation,
    )
