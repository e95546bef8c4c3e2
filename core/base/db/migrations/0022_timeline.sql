-- What a thread's timeline needs beyond its messages and the audit: what alerts said, and what calls returned.
-- An event shows in the thread of its run, and is erased with that run.
CREATE TABLE run_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind text NOT NULL,
    text text NOT NULL,
    at timestamptz NOT NULL
);
CREATE INDEX run_events_of_run ON run_events (run_id);

CREATE INDEX audit_of_run ON audit (run_id) WHERE run_id IS NOT NULL;
