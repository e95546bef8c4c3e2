-- What the console, `/usage` and `watchbill runs list` count and filter. It holds no words. The tally
-- (core/ops/figures/tally.py) derives it from `runs`, `feedback` and `spending`, so a turn writes nothing here.
CREATE TABLE run_figures (
    id bigint PRIMARY KEY,
    created_at timestamptz NOT NULL,
    is_open boolean NOT NULL,
    is_child boolean NOT NULL,
    -- Also true of a turn whose model failed, although that waits for Retry or has ended without one.
    has_failed boolean NOT NULL,
    commits integer NOT NULL,  -- as in `runs` when this row was written
    ups integer NOT NULL,
    downs integer NOT NULL,
    answer_seconds real,
    approval_seconds real,
    workspace text NOT NULL,
    kind text NOT NULL,
    status text NOT NULL,
    agent text NOT NULL,
    model text NOT NULL,
    person text NOT NULL
);
CREATE INDEX run_figures_newest ON run_figures (created_at, id);
-- Finds the few runs that pass any mix of filters. Without an extension, GIN indexes only arrays.
CREATE INDEX run_figures_filtered ON run_figures USING gin (
    (ARRAY[workspace]), (ARRAY[kind]), (ARRAY[status]), (ARRAY[agent]), (ARRAY[model]), (ARRAY[person]),
    (ARRAY[has_failed]), (ARRAY[ups > 0]), (ARRAY[downs > 0])) WITH (gin_pending_list_limit = 512);
CREATE INDEX run_figures_open ON run_figures (id) WHERE is_open;
-- A help desk's cards wait for weeks, so they may be most of the open runs.
CREATE INDEX run_figures_in_hand ON run_figures (id) WHERE is_open AND kind <> 'help';
CREATE INDEX run_figures_of_person ON run_figures (workspace, person, id) WHERE kind = 'turn';

-- The sums of each hour, day and week. The person '*' is everyone together.
CREATE TABLE totals (
    span text NOT NULL CHECK (span IN ('hour', 'day', 'week')),
    person text NOT NULL,
    at timestamptz NOT NULL,
    workspace text NOT NULL,
    agent text NOT NULL,
    model text NOT NULL,
    turns integer NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0,
    ups integer NOT NULL DEFAULT 0,
    downs integer NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    unpriced_tokens bigint NOT NULL DEFAULT 0,
    cost_usd double precision NOT NULL DEFAULT 0,
    -- Histograms. Unlike arrays, vectors can be summed.
    answer_times vector(64),
    approval_waits vector(64),
    PRIMARY KEY (span, person, at, workspace, agent, model)
);
ALTER TABLE totals ALTER COLUMN answer_times SET STORAGE PLAIN, ALTER COLUMN approval_waits SET STORAGE PLAIN;
CREATE INDEX totals_by_time ON totals (span, at);

-- One row: the ids of the runs, and the times of the spending, that have been tallied. Each range excludes its start.
-- The tally works on from the end, and back from the start through what was stored before this migration.
CREATE TABLE tallied (
    runs_from bigint NOT NULL,
    runs_to bigint NOT NULL,
    spending_from timestamptz NOT NULL,
    spending_to timestamptz NOT NULL
);
INSERT INTO tallied
SELECT coalesce(id, 0), coalesce(id, 0), CASE WHEN id IS NULL THEN '-infinity' ELSE settled END, settled
FROM (SELECT now() - interval '1 hour' AS settled) AS lately
LEFT JOIN LATERAL (SELECT id FROM runs WHERE created_at < settled ORDER BY id DESC LIMIT 1) AS last ON true;

-- Runs whose thumbs have changed since they were tallied.
CREATE TABLE thumbed_runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id bigint NOT NULL
);
CREATE FUNCTION note_thumb() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO thumbed_runs (run_id) VALUES (coalesce(NEW.run_id, OLD.run_id));
    RETURN NULL;
END
$$;
CREATE TRIGGER note_thumb AFTER INSERT OR DELETE ON feedback FOR EACH ROW EXECUTE FUNCTION note_thumb();

-- Only old polls are ever deleted. Their failures stay in the totals.
CREATE FUNCTION drop_run_figures() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM run_figures WHERE id = OLD.id;
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_run_figures AFTER DELETE ON runs FOR EACH ROW EXECUTE FUNCTION drop_run_figures();
