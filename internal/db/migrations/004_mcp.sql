-- The name that each MCP tool was given. Permissions go by name, so a name never passes to another tool.
CREATE TABLE mcp_names (
    server TEXT NOT NULL,
    tool   TEXT NOT NULL,
    name   TEXT NOT NULL,
    PRIMARY KEY (server, tool)
) WITHOUT ROWID;

-- The latest attempt to log in to each server, until it succeeds. state is the SHA-256 of what the callback has to
-- bring, and sealed all else, encrypted as a secret is.
CREATE TABLE mcp_logins (
    server  TEXT PRIMARY KEY,
    state   BLOB NOT NULL,
    sealed  BLOB NOT NULL,
    expires BIGINT NOT NULL,
    claimed BOOLEAN NOT NULL,
    failure TEXT NOT NULL
) WITHOUT ROWID;
