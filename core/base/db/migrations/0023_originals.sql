-- Files that a thread's code can open: uploads as they were sent, and long tool results.
-- The thread's folder holds only copies, which are made again when they are missing.
CREATE TABLE originals (
    id text PRIMARY KEY,
    workspace text NOT NULL,
    conversation text NOT NULL,
    requester text NOT NULL,  -- for an upload, who sent it
    message_id bigint REFERENCES messages ON DELETE CASCADE,
    linked_message_id bigint REFERENCES messages ON DELETE CASCADE,  -- if the message only links to the file's
    attachment text,  -- the platform's id of the file
    artifact_id text REFERENCES artifacts ON DELETE CASCADE,  -- of a tool's result
    path text NOT NULL,  -- within the thread's folder
    parts integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON originals (workspace, conversation, lower(path));
CREATE INDEX ON originals (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX ON originals (linked_message_id) WHERE linked_message_id IS NOT NULL;
CREATE INDEX ON originals (artifact_id) WHERE artifact_id IS NOT NULL;

-- In parts, so that no statement is long enough to hold up a process. A file counts once it has them all.
CREATE TABLE original_parts (
    original text NOT NULL REFERENCES originals ON DELETE CASCADE,
    number integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (original, number)
);
ALTER TABLE original_parts ALTER COLUMN content SET STORAGE EXTERNAL;

-- However an original goes, a run removes its copy from the thread's folder.
CREATE FUNCTION clear_copies() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO runs (key, kind, workspace, audience, surface, conversation, requester, input, budget)
    VALUES (concat_ws(':', 'clear-copies', OLD.workspace, md5(OLD.conversation), extract(epoch FROM now())),
            'clear-copies', OLD.workspace, '', '', '', '', json_build_object('conversation', OLD.conversation), '{}')
    ON CONFLICT (key) DO NOTHING;
    RETURN NULL;
END
$$;
CREATE TRIGGER clear_copies AFTER DELETE ON originals FOR EACH ROW EXECUTE FUNCTION clear_copies();

-- A person can take a file off a message, and leave the message.
CREATE FUNCTION drop_detached_originals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM originals WHERE OLD.id IN (message_id, linked_message_id) AND attachment IN (
        SELECT file ->> 'id' FROM json_array_elements(OLD.attachments) AS file
        EXCEPT SELECT file ->> 'id' FROM json_array_elements(NEW.attachments) AS file);
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_detached_originals AFTER UPDATE OF attachments ON messages FOR EACH ROW
    WHEN (OLD.attachments IS NOT NULL) EXECUTE FUNCTION drop_detached_originals();
