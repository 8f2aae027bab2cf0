-- How each bot's connection stands, in the words of the replica that has it.
CREATE TABLE bot_status (
    platform TEXT PRIMARY KEY,
    replica  INTEGER NOT NULL,
    state    TEXT NOT NULL,
    error    TEXT NOT NULL
);
