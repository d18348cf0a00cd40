-- These keep the logs `changes` and `revisions`. A migration runs this file again.
--
-- Readers follow a log by its sequence numbers, so a number must not become visible after a higher
-- one. A shared transaction cannot promise that, as another may commit before it. Its entries
-- therefore wait in `unnumbered`, and `number_entries` moves them to the logs once it has committed.

CREATE OR REPLACE FUNCTION is_shared() RETURNS BOOLEAN LANGUAGE sql STABLE
AS $$ SELECT current_setting('spinrag.shared', TRUE) = txid_current()::text $$;

CREATE OR REPLACE FUNCTION drop_earlier_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF is_shared() THEN
        INSERT INTO unnumbered VALUES (txid_current(), 'changes', new.sequence, new.url);
        RETURN NULL;
    END IF;
    DELETE FROM changes WHERE url = new.url;
    RETURN new;
END $$;

CREATE OR REPLACE FUNCTION drop_earlier_revision() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF is_shared() THEN
        INSERT INTO unnumbered VALUES (txid_current(), 'revisions', new.sequence, new.url);
        RETURN NULL;
    END IF;
    DELETE FROM revisions WHERE url = new.url;
    RETURN new;
END $$;

-- This numbers the entries of the session's last shared transaction. It takes those of later ones
-- along, so that their sessions need not wait for the disk again. The lock is held only here, in
-- the server, so neither a distant client nor a slow one can prolong it.
CREATE OR REPLACE FUNCTION number_entries(collection INT, write_lock INT, log_lock INT)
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
