-- How each `watchbill eval` went. It holds names and numbers, and nothing that a person or a model wrote.
CREATE TABLE evals (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    model text NOT NULL,
    configuration text NOT NULL,  -- the digest of the workspace's files
    commit text NOT NULL,
    is_whole boolean NOT NULL,  -- false if only some cases were chosen
    cases jsonb NOT NULL,  -- for each: name, agent, status, passes and attempts
    tokens bigint NOT NULL,
    cost_usd double precision NOT NULL,
    seconds double precision NOT NULL
);
CREATE INDEX ON evals (workspace, id);
