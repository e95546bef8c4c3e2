-- Ninety days of a company's work, shaped as Watchbill stores it. `given` has the number of runs and the company.
-- Triggers are off, so what they would write is written here.
SET session_replication_role = replica;
SET work_mem = '256MB';
SET maintenance_work_mem = '512MB';
SELECT setseed(0.19);

-- The same seed and purpose give the same number in [0, 1), so a child draws its parent's channel and person.
CREATE FUNCTION pg_temp.chance(seed bigint, purpose bigint) RETURNS float LANGUAGE sql IMMUTABLE AS $$
    SELECT (hashint8extended(seed, purpose) & 1048575)::float / 1048576
$$;

CREATE TEMPORARY TABLE person AS
SELECT p.*, count(*) OVER () AS total FROM given, json_to_recordset(company -> 'people') AS p (n int, key text, name text);
CREATE TEMPORARY TABLE channel AS
SELECT c.*, row_number() OVER (PARTITION BY workspace ORDER BY visibility DESC, name) - 1 AS n
FROM given, json_to_recordset(company -> 'channels') AS c (id text, name text, visibility text, workspace text);
CREATE TEMPORARY TABLE agent AS
SELECT a.*, row_number() OVER (PARTITION BY workspace) - 1 AS n
FROM given, json_to_recordset(company -> 'agents') AS a (workspace text, name text, model text, input float, output float);
CREATE TEMPORARY TABLE talk AS
SELECT t.*, row_number() OVER (PARTITION BY workspace) - 1 AS n, recall_words(question) AS words
FROM given, json_to_recordset(company -> 'talk') AS t (workspace text, question text, answer text, service text);
CREATE TEMPORARY TABLE size AS SELECT workspace, count(*) AS agents,
    (SELECT count(*) FROM channel WHERE workspace = agent.workspace) AS channels,
    (SELECT count(*) FROM talk WHERE workspace = agent.workspace) AS talks FROM agent GROUP BY 1;

INSERT INTO channels SELECT 'slack:' || id, realm, name, visibility, now() FROM channel, given
UNION ALL SELECT replace(key, ':U', ':D'), realm, NULL, 'direct', now() FROM person, given;

-- Busiest on weekdays by day, and growing.
CREATE TEMPORARY TABLE moment AS SELECT row_number() OVER (ORDER BY at) AS id, at FROM (
    SELECT at FROM (
        SELECT now() - interval '10 minutes' - random() * interval '90 days' AS at, random() AS luck
        FROM given, generate_series(1, runs * 5)) AS drawn
    WHERE luck < CASE WHEN extract(isodow FROM at) > 5 THEN 0.2 ELSE 1 END
        * CASE WHEN extract(hour FROM at) BETWEEN 7 AND 18 THEN 1 ELSE 0.15 END
        * (1 - extract(epoch FROM now() - at) / 86400 / 220)
    LIMIT (SELECT runs FROM given)) AS kept;

CREATE TEMPORARY TABLE drawn AS
SELECT id, at, kind, seed, nullif(seed, id) AS parent_id,
    CASE WHEN pg_temp.chance(seed, 1) < 0.4 THEN 'engineering' WHEN pg_temp.chance(seed, 1) < 0.7 THEN 'helpdesk'
         WHEN pg_temp.chance(seed, 1) < 0.88 THEN 'analytics' ELSE 'default' END AS workspace,
    floor(pg_temp.chance(seed, 2) ^ 2 * (SELECT count(*) FROM person))::int AS person_n
FROM moment, LATERAL (SELECT CASE
        WHEN id % 50 IN (11, 31) THEN 'approval' WHEN id % 50 = 21 THEN 'subagent' WHEN id % 50 = 5 THEN 'summary'
        WHEN id % 50 = 15 THEN 'dashboard' WHEN id % 50 = 25 THEN 'trigger' WHEN id % 10 IN (3, 7) THEN 'command'
        ELSE 'turn' END AS kind) AS k,
    LATERAL (SELECT id - (kind IN ('approval', 'subagent'))::int AS seed) AS s;
ANALYZE drawn, person, channel, agent, talk, size;

CREATE TEMPORARY TABLE planned AS
SELECT d.id, d.at, d.kind, d.parent_id, d.workspace, a.name AS agent, a.model, t.n AS talk, question, answer, service,
    CASE WHEN kind IN ('summary', 'trigger') THEN '' ELSE p.key END AS person, p.name AS person_name,
    audience, audience || ':' || ts AS conversation, ts, audience || ':' || ts AS root_key,
    audience || ':' || ts || CASE WHEN d.parent_id IS NULL THEN '' ELSE '/' || kind END AS key,
    'https://example.slack.com/archives/' || substr(audience, 7) || '/p' || replace(ts, '.', '') AS link,
    status, tokens_in, tokens_out, cost, round(seconds::numeric, 3)::float AS seconds,
    kind = 'turn' AND d.id % 50 IN (10, 30) AS asks, kind IN ('turn', 'subagent', 'trigger') AS has_agent,
    round((20 * exp(5 * pg_temp.chance(seed, 9) ^ 2))::numeric, 3)::float AS waited,
    CASE WHEN pg_temp.chance(seed, 10) < 0.88 THEN 'approved' ELSE 'denied' END AS decision
FROM drawn AS d JOIN size USING (workspace) JOIN person AS p ON p.n = person_n
JOIN agent AS a ON a.workspace = d.workspace AND a.n = floor(pg_temp.chance(seed, 3) ^ 1.5 * agents)
JOIN channel AS c ON c.workspace = d.workspace AND c.n = floor(pg_temp.chance(seed, 4) ^ 2 * channels)
JOIN talk AS t ON t.workspace = d.workspace AND t.n = floor(pg_temp.chance(seed, 5) * talks),
LATERAL (SELECT
    CASE WHEN pg_temp.chance(seed, 6) < 0.12 THEN replace(p.key, ':U', ':D') ELSE 'slack:' || c.id END AS audience,
    1700000000 + seed || '.000100' AS ts,
    CASE WHEN kind <> 'turn' OR d.id % 10 = 0 THEN 'done'
        -- The model's vendor had a bad day.
        WHEN pg_temp.chance(d.id, 7) < CASE WHEN d.at::date = current_date - 9 THEN 0.15 ELSE 0.012 END THEN 'failed'
        WHEN pg_temp.chance(d.id, 7) > 0.99 THEN 'stopped' ELSE 'done' END AS status,
    CASE WHEN kind IN ('approval', 'command', 'dashboard') THEN 0.05
        ELSE (1 + a.output / 8) * exp(0.3 + 1.2 * pg_temp.chance(d.id, 8) + 1.5 * pg_temp.chance(d.id, 11) ^ 6)
        END AS seconds) AS x,
LATERAL (SELECT (kind NOT IN ('approval', 'command', 'dashboard') AND status <> 'failed')::int AS pays) AS y,
LATERAL (SELECT pays * (1500 + 12000 * pg_temp.chance(d.id, 12) ^ 2)::int AS tokens_in,
    pays * (60 + 500 * pg_temp.chance(d.id, 8))::int AS tokens_out) AS z,
LATERAL (SELECT (tokens_in * a.input + tokens_out * a.output) / 1e6 AS cost) AS w
ORDER BY d.id;
ANALYZE planned;

INSERT INTO runs (id, key, kind, workspace, audience, surface, conversation, requester, parent_id, root_kind, root_key,
                  status, input, result, ending, budget, tokens, cost_usd, due_at, fence, commits, outline,
                  created_at, finished_at) OVERRIDING SYSTEM VALUE
SELECT p.id, p.key, p.kind, p.workspace, p.audience, 'slack', p.conversation, p.person, p.parent_id,
    CASE WHEN p.parent_id > 0 THEN 'turn' END, CASE WHEN p.parent_id > 0 THEN p.root_key END, p.status,
    CASE p.kind WHEN 'turn' THEN json_build_object('message_id', p.ts, 'addressed', true, 'starts_thread', true)
        WHEN 'trigger' THEN json_build_object('trigger', p.service || '-alerts')
        WHEN 'approval' THEN json_build_object('agent', p.agent, 'requester_name', p.person_name, 'subject',
            json_build_object('tool', 'restart', 'group', 'ops', 'effect', 'write',
                              'arguments', json_build_object('target', p.service)))
        ELSE '{}' END,
    CASE p.kind WHEN 'approval' THEN json_build_object('outcome', p.decision, 'votes', json_build_array(
        json_build_object('by', 'slack:U0001', 'by_name', (SELECT name FROM person WHERE n = 1),
                          'choice', CASE p.decision WHEN 'approved' THEN 'approve' ELSE 'deny' END))) ELSE 'null' END,
    CASE p.status WHEN 'failed' THEN json_build_object('status', 'failed', 'reason', 'The model did not answer.')
        WHEN 'stopped' THEN json_build_object('status', 'stopped', 'reason', 'Stopped by ' || p.person_name || '.') END,
    '{"steps": 50, "tokens": 2000000, "seconds": 1800}',
    p.tokens_in + p.tokens_out + coalesce(child.tokens_in + child.tokens_out, 0), p.cost + coalesce(child.cost, 0),
    NULL, 1, 5,
    '[{"name": "queue", "at": 0, "seconds": 0.004, "outcome": "ok"}]'::jsonb || CASE
        WHEN p.kind = 'approval' THEN jsonb_build_array(
            jsonb_build_object('name', 'wait', 'at', 0.04, 'seconds', 0, 'outcome', 'ok'),
            jsonb_build_object('name', 'decision', 'at', p.waited, 'seconds', 0, 'outcome', p.decision, 'tool', 'restart'))
        WHEN p.kind IN ('command', 'dashboard') THEN '[]'
        WHEN p.status = 'failed' THEN jsonb_build_array(jsonb_build_object(
            'name', 'model', 'at', 0.03, 'seconds', p.seconds - 0.1, 'outcome', 'failed', 'model', p.model,
            'error', 'ModelError', 'attempts', 3))
        ELSE jsonb_build_array(
            jsonb_build_object('name', 'context', 'at', 0.004, 'seconds', 0.02, 'outcome', 'ok'),
            jsonb_build_object('name', 'first_text', 'at', 0, 'seconds', round(p.seconds * 300) / 1000, 'outcome', 'ok'),
            jsonb_build_object('name', 'model', 'at', 0.03, 'seconds', p.seconds - 0.1, 'outcome', 'ok',
                'model', p.model, 'configuration', '3f9a1c27b0de', 'attempts', 1, 'first_token', 0.4,
                'input_tokens', p.tokens_in, 'output_tokens', p.tokens_out, 'cached_tokens', 0, 'cost_usd', p.cost),
            jsonb_build_object('name', 'deliver', 'at', p.seconds - 0.05, 'seconds', 0.04, 'outcome', 'ok', 'what', 'reply'))
        END || CASE WHEN p.asks THEN jsonb_build_array(
            jsonb_build_object('name', 'wait', 'at', p.seconds, 'seconds', 0, 'outcome', 'ok')) ELSE '[]' END,
    p.at, p.at + make_interval(secs => p.seconds + CASE WHEN p.asks OR p.kind = 'approval' THEN p.waited ELSE 0 END)
FROM planned AS p LEFT JOIN planned AS child ON child.parent_id = p.id ORDER BY p.id;
SELECT setval(pg_get_serial_sequence('runs', 'id'), max(id)) FROM runs;

INSERT INTO spending
SELECT workspace, audience, person, id, model, tokens_in + tokens_out, cost, at + make_interval(secs => seconds)
FROM planned WHERE tokens_in > 0;

CREATE TEMPORARY VIEW turn AS SELECT * FROM planned WHERE kind = 'turn';
INSERT INTO conversations (workspace, key, audience, agent, active_at)
SELECT workspace, conversation, audience, agent, at FROM turn;
INSERT INTO messages (id, workspace, audience, conversation, platform_id, role, speaker, speaker_name, text, link,
                      run_key, position, sent_at) OVERRIDING SYSTEM VALUE
SELECT 2 * id + said.position, workspace, audience, conversation, said.platform_id, role, speaker, speaker_name,
    text, said.link, key, position, at
FROM turn, LATERAL (VALUES (0, ts, 'user', person, person_name, question, link),
                           (1, NULL, 'assistant', 'agent:' || agent, agent, answer, NULL))
    AS said (position, platform_id, role, speaker, speaker_name, text, link)
WHERE role = 'user' OR status = 'done';
SELECT setval(pg_get_serial_sequence('messages', 'id'), max(id)) FROM messages;
INSERT INTO replies SELECT audience, replace(ts, '.0001', '.0002'), id, agent FROM turn;

INSERT INTO journal (run_id, step, payload, at)
SELECT id, step, payload, at FROM planned, LATERAL (VALUES
    ('opening', json_build_object('agent', agent, 'system', 'You are ' || agent || '. Answer the latest in Markdown.',
        'bookmark', NULL, 'context', to_char(at, '[FMDay YYYY-MM-DD HH24:MI "UTC"]'), 'data', '[]'::json,
        'requests', json_build_array(json_build_object(
            'id', CASE kind WHEN 'turn' THEN 2 * id ELSE 0 END, 'text', person_name || ': ' || question)))),
    ('model:0.0', json_build_object('prefix', '', 'seconds', seconds, 'completion', json_build_object(
        'message', json_build_object('text', answer), 'usage', '{}'::json, 'model', model)))) AS steps (step, payload)
WHERE has_agent AND (step = 'opening' OR status = 'done');

-- Only the requests are in the search index.
INSERT INTO passages (id, workspace, audience, kind, source, message, platform_id, speaker, speaker_name, text, link,
                      said_at, words, tags) OVERRIDING SYSTEM VALUE
SELECT id, t.workspace, audience, 'message', conversation, 2 * id, ts, person, person_name, t.question, link, at, words, '{}'
FROM turn AS t JOIN talk ON (talk.workspace, talk.n) = (t.workspace, t.talk) ORDER BY id;
SELECT setval(pg_get_serial_sequence('passages', 'id'), max(id)) FROM passages;
INSERT INTO postings SELECT key, id, weight, audience FROM passages AS p, postings_of(p) ORDER BY key, id;

INSERT INTO feedback
SELECT workspace, audience, id, agent, replace(ts, '.0001', '.0002'), person, pg_temp.chance(id, 14) < 0.82,
    at + interval '1 minute'
FROM turn WHERE status = 'done' AND pg_temp.chance(id, 13) < 0.08;

INSERT INTO help_questions (workspace, conversation, message, state, card, hand_overs, solved_by, changed_at)
SELECT workspace, conversation, 2 * id, state, key || '/help', (state = 'escalated')::int,
    CASE state WHEN 'solved' THEN person ELSE '' END, at + interval '2 minutes'
FROM turn, LATERAL (SELECT CASE WHEN answer LIKE 'I found nothing%' AND pg_temp.chance(id, 15) < 0.6 THEN 'unanswered'
    WHEN answer LIKE 'I found nothing%' OR pg_temp.chance(id, 15) < 0.08 THEN 'escalated'
    WHEN pg_temp.chance(id, 15) < 0.75 THEN 'solved' ELSE 'open' END AS state) AS s
WHERE audience IN ('slack:CASKIT', 'slack:CASKPEOPLE') AND status = 'done';

INSERT INTO facts (id, workspace, audience, text, speaker, speaker_name, link, created_at)
SELECT id, workspace, audience, person_name || ' looks after ' || service || '.', person, person_name, link, at
FROM turn WHERE pg_temp.chance(id, 16) < 0.15;
INSERT INTO fact_sources SELECT id, 2 * id, t.workspace, conversation, person, at FROM facts JOIN turn AS t USING (id);
SELECT setval(pg_get_serial_sequence('facts', 'id'), coalesce(max(id), 1)) FROM facts;

INSERT INTO note_lines (id, workspace, audience, conversation, requester, document, place, text, created_at)
SELECT id, workspace, audience, conversation, person, 'profile/person/' || person, id,
    'Works on ' || service || ', and likes short answers.', at FROM turn WHERE pg_temp.chance(id, 17) < 0.01;

INSERT INTO documents (workspace, source, audience, name, conversation, requester, digest, title, text, link, created_at)
SELECT 'helpdesk', '* ' || name, '*', name, '', '', '', question, repeat(answer || ' ', 30),
    'https://example.com/' || name, at
FROM turn, concat('handbook/', service, '/', id) AS name WHERE workspace = 'helpdesk' AND pg_temp.chance(id, 18) < 0.1;
INSERT INTO knowledge_syncs VALUES ('helpdesk', 'handbook', now() - interval '5 hours');

INSERT INTO grants (workspace, tool, conversation, requester, audience, granted_by, at)
SELECT workspace, 'restart', conversation, person, audience, 'slack:U0001', at FROM planned
WHERE kind = 'approval' AND decision = 'approved' AND pg_temp.chance(id, 19) < 0.05;

-- Linked as `audit_link` would, but with the times of their runs.
CREATE TEMPORARY TABLE entry AS
SELECT row_number() OVER (ORDER BY id, place) AS n, workspace, audience, id AS run_id, operation,
    operation <> 'approval.denied' AS success, who AS person, details, at
FROM planned, LATERAL (VALUES
    (1, 'approval.asked', person, 'restart target: ' || service),
    (2, 'approval.' || decision, 'slack:U0001', 'restart'),
    (3, 'tool.start', person, 'restart {"target": "' || service || '"}'),
    (4, 'tool.end', person, 'restart: done'),
    (5, 'tool.start', person, 'look {"target": "' || service || '"}'),
    (6, 'tool.end', person, 'look: done')) AS e (place, operation, who, details)
WHERE CASE WHEN place < 5 THEN kind = 'approval' AND (place < 3 OR decision = 'approved')
    ELSE kind = 'turn' AND pg_temp.chance(id, 20) < 0.65 END;
DO $$
DECLARE
    e record;
    head audit_head := (SELECT h FROM audit_head AS h);
    salt uuid;
    digest bytea;
BEGIN
    FOR e IN SELECT * FROM entry ORDER BY n LOOP
        salt := gen_random_uuid();
        digest := audit_hash(salt::text, e.person, e.details);
        head.position := head.position + 1;
        head.hash := audit_hash(encode(head.hash, 'hex'), head.position::text,
            to_char(e.at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
            e.workspace, e.audience, e.run_id::text, e.operation, e.success::text, encode(digest, 'hex'));
        INSERT INTO audit (workspace, audience, run_id, operation, success, person, details, salt, position, at, digest, hash)
        VALUES (e.workspace, e.audience, e.run_id, e.operation, e.success, e.person, e.details, salt,
                head.position, e.at, digest, head.hash);
    END LOOP;
    UPDATE audit_head SET position = head.position, hash = head.hash;
END
$$;
