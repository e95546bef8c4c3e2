-- What a thread's timeline needs beyond its messages and the audit: what alerts said, and what calls returned.
-- An event shows in the thread of its run, and is erased with that run.
CREATE TABLE run_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind text NOT NULL,
    text text NOT NULL,
    at timestamptz NOT NULL,
    -- If the text has only the start of a result: the id under which the history keeps all of it.
    call_id text
);
CREATE INDEX run_events_of_run ON run_events (run_id);

-- When an agent wrote this beside a call. It is stored later, when its turn waits or ends.
ALTER TABLE messages ADD COLUMN remarked_at timestamptz;

-- The bot's own cards. They are edited as work goes on, so their text does not say what was true when they were posted.
CREATE TABLE cards (
    audience text NOT NULL,
    platform_id text NOT NULL,
    run_id bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (audience, platform_id)
);
CREATE INDEX cards_of_run ON cards (run_id);

CREATE INDEX audit_of_run ON audit (run_id) WHERE run_id IS NOT NULL;
