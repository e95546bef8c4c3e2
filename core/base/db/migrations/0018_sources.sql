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
    said_in text NOT NULL DEFAULT '',  -- the conversation or the fact that memory took it from
    erased boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON sources (workspace, conversation);
CREATE INDEX ON sources (root_key);
CREATE INDEX ON sources (workspace, said_in, audience) WHERE audience <> '' OR said_in <> '';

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

-- Messages that were just erased. A sweep removes what was drawn from them, and then these rows.
CREATE TABLE erased_messages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sweep text NOT NULL,
    audience text NOT NULL,
    conversation text NOT NULL,
    run_key text,
    words text[] NOT NULL,
    facts text[] NOT NULL,
    sent_at timestamptz NOT NULL
);
CREATE INDEX ON erased_messages (sweep, conversation);

-- The words that recall would index, of a text or of JSON, however long.
CREATE FUNCTION all_words(content text) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $$
    SELECT DISTINCT unnest(recall_words(regexp_replace(substr(content, start, 40000), '\\+[nrt]', ' ', 'g')))
    FROM generate_series(1, length(content), 39000) AS start
$$;

-- Whether a text has three of these words, or one of the rare ones.
CREATE FUNCTION repeats(content text, words text[], rare text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE COST 10000 AS $$
    SELECT count(*) >= 3 OR count(*) FILTER (WHERE word = ANY(rare)) > 0
    FROM all_words(content) AS word WHERE word = ANY(words)
$$;

CREATE FUNCTION start_sweep() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sweep text := 'sweep:' || OLD.workspace || ':' || extract(epoch FROM now());
BEGIN
    INSERT INTO erased_messages (sweep, audience, conversation, run_key, words, facts, sent_at)
    VALUES (sweep, OLD.audience, OLD.conversation, OLD.run_key,
            ARRAY(SELECT all_words(concat_ws(' ', OLD.text, OLD.seen ->> 'text'))),
            ARRAY(SELECT fact_id::text FROM fact_sources WHERE message_id = OLD.id), OLD.sent_at);
    INSERT INTO runs (key, kind, workspace, audience, surface, conversation, requester, lane, input, budget)
    VALUES (sweep, 'sweep', OLD.workspace, '', '', '', '', 'sweep:' || OLD.workspace, '{}', '{}')
    ON CONFLICT (key) DO NOTHING;
    RETURN OLD;
END
$$;
CREATE TRIGGER start_sweep BEFORE DELETE ON messages FOR EACH ROW
    WHEN (OLD.role <> 'tool' AND OLD.speaker <> 'watchbill:notice') EXECUTE FUNCTION start_sweep();

CREATE INDEX ON runs (workspace, (input ->> 'trigger')) WHERE kind = 'trigger' AND finished_at IS NULL;

-- A summary may hold tool results that can no longer be shown once a channel's audience has changed.
CREATE FUNCTION drop_withheld_summaries() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM summaries WHERE (workspace, conversation) IN (
        SELECT s.workspace, s.conversation FROM sources AS s
        JOIN conversations AS c ON (c.workspace, c.key) = (s.workspace, s.conversation)
        WHERE NEW.key IN (s.audience, c.audience) AND s.audience <> '' AND is_withheld(s, c.audience));
    RETURN NULL;
END
$$;
CREATE TRIGGER drop_withheld_summaries AFTER UPDATE ON channels FOR EACH ROW
    WHEN (OLD.visibility <> NEW.visibility OR OLD.realm <> NEW.realm) EXECUTE FUNCTION drop_withheld_summaries();
