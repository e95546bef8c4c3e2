-- A document is kept whole beside its pieces, so that it can be given whole and read on.
ALTER TABLE documents ADD COLUMN title text NOT NULL DEFAULT '', ADD COLUMN text text NOT NULL DEFAULT '',
    ADD COLUMN link text;
-- Emptying the digest has the files of `knowledge/` read again, for their titles and front matter.
UPDATE documents AS d SET digest = '', (text, link) = (
    SELECT coalesce(string_agg(p.text, E'\n\n' ORDER BY p.id), ''), min(p.link) FROM passages AS p
    WHERE (p.workspace, p.kind, p.source) = (d.workspace, 'document', d.source));

-- How the last sync of each entry under `knowledge` in workspace.yaml went.
CREATE TABLE knowledge_syncs (
    workspace text NOT NULL,
    name text NOT NULL,
    synced_at timestamptz,  -- when it last went through to its end
    revision text NOT NULL DEFAULT '',  -- what the source called its state then, such as a commit
    failure text NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, name)
);

-- A row with a number stands for something that a model may cite in that conversation. Its text is the title.
ALTER TABLE sources ADD COLUMN number integer, ADD COLUMN locator text;
CREATE INDEX ON sources (workspace, conversation, number) WHERE number IS NOT NULL;
