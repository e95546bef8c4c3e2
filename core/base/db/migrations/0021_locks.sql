-- The runs that hold a lock or wait for it. A row goes when its run ends, however that happens.
CREATE TABLE lock_queue (
    run_id bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    workspace text NOT NULL,
    name text NOT NULL,
    ticket bigint NOT NULL,  -- the lowest goes first
    held boolean NOT NULL DEFAULT false
);
CREATE INDEX ON lock_queue (workspace, name);
CREATE UNIQUE INDEX lock_queue_one_holder ON lock_queue (workspace, name) WHERE held;

CREATE FUNCTION leave_lock_queue() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM lock_queue WHERE run_id = NEW.id;
    RETURN NULL;
END
$$;
CREATE TRIGGER leave_lock_queue AFTER UPDATE OF finished_at ON runs FOR EACH ROW
WHEN (NEW.kind = 'workflow' AND NEW.finished_at IS NOT NULL) EXECUTE FUNCTION leave_lock_queue();

-- Only those behind are woken, and in order, so that two runs which end together cannot wait for each other.
CREATE FUNCTION wake_lock_queue() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE runs SET wakes = wakes + 1, due_at = CASE status WHEN 'waiting' THEN now() ELSE due_at END
    WHERE id IN (
        SELECT id FROM runs JOIN lock_queue AS q ON q.run_id = id
        WHERE (q.workspace, q.name) = (OLD.workspace, OLD.name) AND finished_at IS NULL
          AND (NOT q.held, q.ticket, q.run_id) > (NOT OLD.held, OLD.ticket, OLD.run_id)
        ORDER BY q.ticket, q.run_id FOR NO KEY UPDATE OF runs);
    RETURN NULL;
END
$$;
CREATE TRIGGER wake_lock_queue AFTER DELETE ON lock_queue FOR EACH ROW EXECUTE FUNCTION wake_lock_queue();

-- Locks that people have frozen by hand. Forgetting empties the name and the reason, and the freeze stays.
CREATE TABLE lock_freezes (
    workspace text NOT NULL,
    name text NOT NULL,
    audience text NOT NULL,
    conversation text NOT NULL,
    requester text NOT NULL,
    requester_name text NOT NULL,
    reason text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace, name)
);
