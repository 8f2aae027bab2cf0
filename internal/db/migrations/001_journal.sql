CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    user_id    TEXT NOT NULL,
    name       TEXT NOT NULL DEFAULT '',
    topic      TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL,
    active_at  BIGINT NOT NULL,
    closed_until BIGINT NOT NULL DEFAULT 0 -- no replica adds a turn before then, since one is deleting it
) WITHOUT ROWID;
CREATE INDEX sessions_by_activity ON sessions (active_at, id, owner);

-- A run's row summarises its journal, and is written in the same transaction.
CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    session_id      TEXT NOT NULL,
    turn            INTEGER, -- a child run has none
    owner           TEXT NOT NULL,
    revision        TEXT NOT NULL,
    idempotency_key TEXT,
    state           TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    input_tokens    BIGINT NOT NULL,
    output_tokens   BIGINT NOT NULL,
    cost            DOUBLE PRECISION NOT NULL,
    unpriced        BOOLEAN NOT NULL,
    replica         INTEGER NOT NULL DEFAULT 0 -- the one that may write the journal of this run and its children
) WITHOUT ROWID;
CREATE UNIQUE INDEX runs_by_session ON runs (session_id, turn);
CREATE INDEX runs_by_update ON runs (updated_at, id, owner, state, turn);
-- A run that completes in one write is never in this one.
CREATE INDEX runs_by_state ON runs (state, updated_at, id, owner, turn) WHERE state <> 'completed';
CREATE UNIQUE INDEX runs_by_key ON runs (idempotency_key) WHERE idempotency_key IS NOT NULL;

-- A row is a JSON array of the entries that were stored together. seq is the place of its first.
CREATE TABLE journal (
    run_id  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
);

-- The bytes of the uploads, images and artifacts that a run's entries name.
CREATE TABLE run_files (
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    hash   TEXT NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (run_id, hash)
);
