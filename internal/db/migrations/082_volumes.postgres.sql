-- The folders that all replicas must share, by their setting. Each has an entry named after its mark.
CREATE TABLE volumes (
    setting TEXT PRIMARY KEY,
    mark    TEXT NOT NULL
);
