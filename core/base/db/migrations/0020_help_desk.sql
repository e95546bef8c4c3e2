-- Once a thread is handed to a person, only a mention reaches the bot there.
ALTER TABLE conversations ADD COLUMN quiet boolean NOT NULL DEFAULT false;

-- A thread in which someone asked for help. Its words stay in `messages`, and it goes when they do.
CREATE TABLE help_questions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace text NOT NULL,
    conversation text NOT NULL,
    message bigint NOT NULL REFERENCES messages ON DELETE CASCADE,
    state text NOT NULL CHECK (state IN ('open', 'unanswered', 'escalated', 'solved')),
    card text NOT NULL,  -- the key of the run whose card speaks for it now
    hand_overs integer NOT NULL DEFAULT 0,
    solved_by text NOT NULL DEFAULT '',
    changed_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (workspace, conversation)
);
CREATE INDEX ON help_questions (message);
CREATE INDEX ON help_questions (workspace, changed_at);

-- Its card then finds it gone, and takes itself down.
CREATE FUNCTION wake_help_card() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE runs SET wakes = wakes + 1, due_at = CASE status WHEN 'waiting' THEN now() ELSE due_at END
    WHERE key = OLD.card AND finished_at IS NULL;
    RETURN NULL;
END
$$;
CREATE TRIGGER wake_help_card AFTER DELETE ON help_questions FOR EACH ROW EXECUTE FUNCTION wake_help_card();
