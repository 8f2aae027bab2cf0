-- One row for each place that the agent is deployed to. The record lists what was made there. It is not
-- encrypted, so that those things can still be removed when the key to the tokens has been lost.
CREATE TABLE deployments (
    id        TEXT PRIMARY KEY,
    provider  TEXT NOT NULL,
    name      TEXT NOT NULL,
    record    TEXT NOT NULL,
    sealed    BLOB NOT NULL,
    events    TEXT NOT NULL, -- the last action's steps
    claim     TEXT NOT NULL, -- the latest claim, which alone may write the row
    cancelled TEXT NOT NULL DEFAULT '', -- the id of an intent
    UNIQUE (provider, name)
) WITHOUT ROWID;
