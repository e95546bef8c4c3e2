-- What `/learn` has drawn from a thread: a skill or a help answer, with a case. Only a `learned` one is used.
CREATE TABLE lessons (
    id bigint PRIMARY KEY REFERENCES runs,  -- the run that drafted it
    workspace text NOT NULL,
    audience text NOT NULL REFERENCES channels,
    -- Its own audience, and those of the lessons that it builds on, whose words it holds. All must be visible.
    audiences text[] NOT NULL,
    conversation text NOT NULL,
    requester text NOT NULL,
    link text NOT NULL,
    hint_message text,  -- the platform's id of the command, if that had a hint
    state text NOT NULL DEFAULT 'drafted' CHECK (state IN ('drafted', 'offered', 'declined', 'learned')),
    kind text NOT NULL CHECK (kind IN ('skill', 'answer')),
    name text NOT NULL,
    path text NOT NULL,  -- where its file would stand in the workspace's folder
    text text NOT NULL,
    skill json,  -- `text`, parsed
    diff text NOT NULL,
    test_case json NOT NULL,
    file_version text NOT NULL,  -- of the skill's file that it changes. Empty if there was none.
    builds_on bigint REFERENCES lessons ON DELETE CASCADE,
    is_replaced boolean NOT NULL DEFAULT false,  -- of an answer. It stays so if its correction is erased.
    decider text NOT NULL DEFAULT '',
    decider_name text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now(),
    decided_at timestamptz
);
CREATE INDEX ON lessons (workspace, kind) WHERE state = 'learned';
CREATE INDEX ON lessons (builds_on);
CREATE INDEX ON lessons (audience, hint_message) WHERE hint_message IS NOT NULL;
CREATE INDEX runs_learning ON runs (workspace, created_at) WHERE kind = 'learn';

-- A lesson falls with any one of the messages that it was drawn from.
CREATE TABLE lesson_sources (
    lesson bigint NOT NULL REFERENCES lessons ON DELETE CASCADE,
    message bigint NOT NULL,
    PRIMARY KEY (lesson, message)
);
CREATE INDEX ON lesson_sources (message);

CREATE FUNCTION drop_lessons_of_message() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM lessons WHERE id IN (SELECT lesson FROM lesson_sources WHERE message = OLD.id);
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_lessons AFTER DELETE ON messages FOR EACH ROW EXECUTE FUNCTION drop_lessons_of_message();
CREATE TRIGGER drop_lessons_on_edit AFTER UPDATE OF text ON messages FOR EACH ROW
    WHEN (OLD.text <> NEW.text) EXECUTE FUNCTION drop_lessons_of_message();

-- A command is no stored message.
CREATE FUNCTION drop_lessons_of_hint() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM lessons WHERE audience = NEW.audience AND hint_message = NEW.platform_id;
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_lessons AFTER INSERT ON deleted_messages FOR EACH ROW EXECUTE FUNCTION drop_lessons_of_hint();

-- Removes a lesson's copies. A card that still waits finds it gone, and takes itself down.
CREATE FUNCTION unlearn() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    document text := OLD.audience || ' learned/' || substring(OLD.path FROM '[^/]*$');
BEGIN
    UPDATE runs SET wakes = wakes + 1, due_at = CASE status WHEN 'waiting' THEN now() ELSE due_at END
    WHERE id = OLD.id AND finished_at IS NULL;
    IF NOT FOUND THEN
        DELETE FROM journal WHERE run_id = OLD.id;
        DELETE FROM outbox WHERE run_id = OLD.id;
    END IF;
    UPDATE runs SET input = 'null' WHERE id = OLD.id;
    IF OLD.state <> 'learned' THEN
        RETURN NULL;
    END IF;
    DELETE FROM documents WHERE workspace = OLD.workspace AND source = document;
    -- A sweep follows the erased words into the threads that were shown the lesson, as it does for a fact.
    UPDATE erased_messages SET facts = facts || ARRAY['lesson ' || OLD.id, document]
    WHERE conversation = OLD.conversation;
    -- A skill's description stands in the instructions of every turn.
    DELETE FROM journal USING runs WHERE OLD.kind = 'skill' AND runs.id = run_id AND workspace = OLD.workspace
        AND finished_at >= OLD.decided_at AND step = 'opening' AND OLD.file_version = '' AND OLD.builds_on IS NULL
        AND strpos(payload::text, '\n- ' || OLD.name || ': ') > 0;
    RETURN NULL;
END
$$;
CREATE TRIGGER unlearn AFTER DELETE ON lessons FOR EACH ROW EXECUTE FUNCTION unlearn();

CREATE FUNCTION drop_replaced_answer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM documents WHERE workspace = NEW.workspace
        AND source = NEW.audience || ' learned/' || substring(NEW.path FROM '[^/]*$');
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_replaced_answer AFTER UPDATE OF is_replaced ON lessons FOR EACH ROW
    WHEN (NEW.is_replaced) EXECUTE FUNCTION drop_replaced_answer();

-- A document has one audience. So a correction that holds another channel's words goes if that stops being public,
-- or if its own is shared with other organisations.
CREATE FUNCTION drop_borrowed_answers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM lessons WHERE kind = 'answer' AND NEW.key = ANY(audiences) AND cardinality(audiences) > 1
        AND (audience <> NEW.key OR NEW.visibility = 'shared');
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_borrowed_answers AFTER UPDATE ON channels FOR EACH ROW
    WHEN (OLD.visibility <> NEW.visibility AND NEW.visibility <> 'public') EXECUTE FUNCTION drop_borrowed_answers();

-- A help answer that has been exported gives way to its file, which is known by its name or by its text.
CREATE INDEX documents_learned ON documents (workspace) WHERE audience <> '*' AND name LIKE 'learned/%';
CREATE FUNCTION drop_exported_answer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM documents WHERE workspace = NEW.workspace AND audience <> '*' AND name LIKE 'learned/%'
        AND (substr(name, 9) = substring(NEW.name FROM '[^/]*$') OR (title, text) = (NEW.title, NEW.text));
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_exported_answer AFTER INSERT ON documents FOR EACH ROW
    WHEN (NEW.audience = '*') EXECUTE FUNCTION drop_exported_answer();
