-- One row for each place that has had a machine. The machine's name is stored before it is asked for, and
-- emptied once it is gone. The row stays, so that the model can be told that the next one is new.
CREATE TABLE sandboxes (
    place   TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    machine TEXT NOT NULL,
    record  TEXT NOT NULL,
    version TEXT NOT NULL,
    replica INTEGER NOT NULL -- the one that looks after the machine
) WITHOUT ROWID;
CREATE INDEX sandboxes_session ON sandboxes (session);
CREATE INDEX sandboxes_live ON sandboxes (machine) WHERE machine <> '';

-- The sandboxes that runs have spawned. Those that have ended still count towards their session's limit.
CREATE TABLE spawns (
    id       TEXT PRIMARY KEY,
    session  TEXT NOT NULL,
    run      TEXT NOT NULL,
    name     TEXT NOT NULL,
    provider TEXT NOT NULL,
    image    TEXT NOT NULL,
    ended    INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX spawns_session ON spawns (session);
