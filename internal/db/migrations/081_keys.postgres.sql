-- proof is nothing, sealed with the replica's CAST_SECRET_KEY.
CREATE TABLE replica_keys (
    replica BIGINT PRIMARY KEY,
    proof   BYTEA NOT NULL
);
