-- How alike an embedder finds unrelated texts, so that a process without one can tell which vectors are close.
CREATE TABLE vector_spaces (
    id bigint PRIMARY KEY,  -- as in `vectors.space`
    unrelated double precision NOT NULL
);

CREATE INDEX help_questions_by_age ON help_questions (changed_at) INCLUDE (workspace, state);

-- The audit's filters.
CREATE INDEX audit_by_time ON audit (at) WHERE at IS NOT NULL;
CREATE INDEX audit_by_operation ON audit (workspace, operation, position);
CREATE INDEX audit_by_person ON audit (person, position);
CREATE INDEX audit_of_several ON audit (position) WHERE strpos(person, ',') > 0;
CREATE INDEX audit_failures ON audit (position) WHERE NOT success;

CREATE INDEX documents_of_channels ON documents (workspace, audience) WHERE audience <> '*';
