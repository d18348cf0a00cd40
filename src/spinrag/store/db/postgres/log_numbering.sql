-- This numbers the entries of the logs `changes` and `revisions`.
--
-- Readers follow a log by its sequence numbers, so a number must not become visible after a higher
-- one. A shared transaction cannot promise that, as another may commit before it. Its entries
-- therefore wait in `unnumbered`, and `number_entries` moves them to the logs once it has committed.

CREATE FUNCTION defer_entry() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO unnumbered VALUES (txid_current(), TG_TABLE_NAME, new.sequence, new.url);
    RETURN NULL;
END $$;

-- Triggers run in the order of their names, so these come before those that drop earlier entries.
CREATE TRIGGER defer_entry BEFORE INSERT ON changes FOR EACH ROW
WHEN (current_setting('spinrag.shared', TRUE) = txid_current()::text) EXECUTE FUNCTION defer_entry();

CREATE TRIGGER defer_entry BEFORE INSERT ON revisions FOR EACH ROW
WHEN (current_setting('spinrag.shared', TRUE) = txid_current()::text) EXECUTE FUNCTION defer_entry();

-- This numbers the entries of the session's last shared transaction. It takes those of later ones
-- along, so that their sessions need not wait for the disk again. The lock is held only here, in
-- the server, so neither a distant client nor a slow one can prolong it.
CREATE FUNCTION number_entries(collection INT, write_lock INT, log_lock INT)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    own BIGINT := current_setting('spinrag.shared');
BEGIN
    IF EXISTS (SELECT 1 FROM unnumbered WHERE writer = own) THEN
        PERFORM pg_advisory_xact_lock_shared(collection, write_lock);
        PERFORM pg_advisory_xact_lock(collection, log_lock);
        WITH taken AS (DELETE FROM unnumbered WHERE writer >= own RETURNING *),
             latest AS (SELECT log, url, max(place) AS place FROM taken GROUP BY 1, 2),
             changed AS (INSERT INTO changes (url)
                         SELECT url FROM latest WHERE log = 'changes' ORDER BY place)
        INSERT INTO revisions (url) SELECT url FROM latest WHERE log = 'revisions' ORDER BY place;
    END IF;
END $$;
