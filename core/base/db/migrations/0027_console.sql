-- A row begins as a link, and becomes a browser's sign-in when the link is used. Only hashes are stored.
CREATE TABLE console_sign_ins (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    link_hash text UNIQUE,
    cookie_hash text UNIQUE,
    -- The origin of the command that asked for the link. The operator's has only a requester.
    workspace text NOT NULL,
    audience text NOT NULL,
    surface text NOT NULL,
    conversation text NOT NULL,
    requester text NOT NULL,
    -- The workspaces in whose audit the sign-in stands. Rights are never read from here.
    audited_in text[] NOT NULL DEFAULT '{}',
    expires_at timestamptz NOT NULL,
    CHECK ((link_hash IS NULL) <> (cookie_hash IS NULL))
);

-- Where no address is set, a link names the port that a process really got.
CREATE TABLE console_ports (
    process text PRIMARY KEY,
    port integer NOT NULL,
    is_gateway boolean NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
