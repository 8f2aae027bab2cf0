-- What model calls consumed on each day (UTC, as 2006-01-02). Deleting or copying a session changes nothing here.
-- Each replica has a row of its own, so that their commits never wait for each other.
CREATE TABLE daily_usage (
    day           TEXT NOT NULL,
    replica       INTEGER NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost          DOUBLE PRECISION NOT NULL,
    unpriced      BOOLEAN NOT NULL,
    PRIMARY KEY (day, replica)
) WITHOUT ROWID;
