-- The workspaces of replicas that share no volume. layers is a JSON list of archives: the first has the whole
-- folder, and each of the others what had changed since the one before.
CREATE TABLE workspaces (
    name   TEXT PRIMARY KEY,
    layers TEXT NOT NULL
);

CREATE TABLE workspace_parts (
    name  TEXT NOT NULL,
    layer TEXT NOT NULL,
    part  INTEGER NOT NULL,
    data  BLOB NOT NULL,
    PRIMARY KEY (name, layer, part)
);
