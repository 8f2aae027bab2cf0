-- The channel on which replicas notify each other.
CREATE TABLE channel AS SELECT 'cast_' || gen_random_uuid() AS name;

-- Each replica holds an advisory lock on the schema's oid and its own number.
CREATE VIEW live_replicas AS SELECT objid::bigint AS replica FROM pg_locks
WHERE locktype = 'advisory' AND objsubid = 2 AND objid <> 0 AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND classid = (SELECT oid FROM pg_namespace WHERE nspname = current_schema());

-- Fails a transaction from within, so that a write with a condition needs no round trip of its own.
CREATE FUNCTION require(holds BOOLEAN) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT holds THEN
        RAISE check_violation USING MESSAGE = 'another replica has changed what this write relied on';
    END IF;
END $$;
