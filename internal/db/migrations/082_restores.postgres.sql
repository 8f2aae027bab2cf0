-- number goes up with each restore.
CREATE TABLE era AS SELECT 1::bigint AS number;

-- One row, which says whether the agent is frozen.
CREATE TABLE freezing AS SELECT FALSE AS frozen;

-- The replicas that began while it was not. A freeze is complete once none of them is alive.
CREATE TABLE working (replica BIGINT PRIMARY KEY);
