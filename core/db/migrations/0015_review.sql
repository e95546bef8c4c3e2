-- What `watchbill merge-gate` stores comes from no channel. It is kept from those that outsiders read.
CREATE OR REPLACE FUNCTION audiences_visible_in(here text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT here
    UNION
    SELECT there.key FROM channels AS this JOIN channels AS there USING (realm)
    WHERE this.key = here AND this.visibility <> 'shared' AND there.visibility = 'public'
    UNION
    SELECT 'command-line' WHERE NOT EXISTS (SELECT FROM channels WHERE key = here AND visibility = 'shared')
$$;

-- A review that waits for a person. It holds nobody's words, so it outlasts its run and any forgetting.
CREATE TABLE gates (
    id bigint PRIMARY KEY,
    workspace text NOT NULL,
    audience text NOT NULL,
    -- The address that it is cloned from. Empty for a diff alone.
    repository text NOT NULL,
    owners text[] NOT NULL,
    base text NOT NULL,
    commits text[] NOT NULL,
    -- Lists of hashed lines, by which the same work is known in other commits.
    marks json NOT NULL,
    blocked boolean NOT NULL,
    unapproved boolean NOT NULL
);
CREATE INDEX gates_open ON gates (workspace) WHERE blocked OR unapproved;
