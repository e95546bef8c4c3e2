-- Each text that a model was shown beside people's requests, and where it came from.
-- It outlives its run, since the conversation's history goes on showing what was drawn from it.
CREATE TABLE sources (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace text NOT NULL,
    conversation text NOT NULL,
    requester text NOT NULL,
    run_key text NOT NULL,
    root_key text NOT NULL,
    place text NOT NULL,  -- where it stands in the prompt: a block of the opening, or a tool call's id
    name text NOT NULL,
    trust text NOT NULL CHECK (trust IN ('trusted', 'recalled', 'untrusted')),
    text text NOT NULL,
    author text NOT NULL DEFAULT '',
    link text NOT NULL DEFAULT '',
    audience text NOT NULL DEFAULT '',  -- empty if it is not bound to a channel
    erased boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON sources (workspace, conversation);
CREATE INDEX ON sources (root_key);

-- Whether a source may no longer be shown in a channel.
CREATE FUNCTION is_withheld(s sources, here text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT s.erased OR s.audience <> '' AND s.audience NOT IN (SELECT * FROM audiences_visible_in(here))
$$;

INSERT INTO sources (workspace, conversation, requester, run_key, root_key, place, name, trust, text, created_at)
SELECT m.workspace, m.conversation, coalesce(r.requester, ''), coalesce(m.run_key, ''), coalesce(m.run_key, ''), '',
       'an earlier tool result', 'untrusted', m.text, m.sent_at
FROM messages AS m LEFT JOIN runs AS r ON r.key = m.run_key WHERE m.role = 'tool';

INSERT INTO sources (workspace, conversation, requester, run_key, root_key, place, name, trust, text)
SELECT workspace, conversation, requester, key, coalesce(root_key, key), '', 'an earlier tool result', 'untrusted',
       payload::text
FROM journal JOIN runs ON run_id = runs.id WHERE finished_at IS NULL AND starts_with(step, 'result:');

-- The thread in which a conversation shows. A trigger works in one of its own, apart from that thread's.
CREATE FUNCTION thread_of(workspace text, conversation text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT settings ->> 'gathered_in' FROM conversations AS c WHERE c.workspace = $1 AND key = $2),
        regexp_replace($2, ':trigger-[0-9]+$', ''))
$$;

-- When a person's message, or its last edit, arrived. Null for what was read from the platform's history.
ALTER TABLE messages ADD COLUMN heard_at timestamptz, ADD COLUMN edits integer NOT NULL DEFAULT 0;

-- Of an approval: how many messages and edits its agent has yet to hear. It decides nothing meanwhile.
ALTER TABLE runs ADD COLUMN holds integer NOT NULL DEFAULT 0;
CREATE INDEX ON runs (audience) WHERE kind = 'approval' AND finished_at IS NULL;
