-- This does what sqlite/triggers.sql does, and adds what SQLite has built in.

CREATE TABLE spinrag (format BIGINT NOT NULL, identity TEXT NOT NULL);

CREATE FUNCTION iif(BOOLEAN, ANYCOMPATIBLE, ANYCOMPATIBLE) RETURNS ANYCOMPATIBLE
LANGUAGE sql IMMUTABLE AS 'SELECT CASE WHEN $1 THEN $2 ELSE $3 END';

-- These are compressed already.
ALTER TABLE contents ALTER text SET STORAGE EXTERNAL, ALTER source SET STORAGE EXTERNAL;
ALTER TABLE visits ALTER links SET STORAGE EXTERNAL;

CREATE FUNCTION drop_earlier_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    DELETE FROM changes WHERE url = new.url;
    RETURN new;
END $$;
CREATE FUNCTION drop_earlier_revision() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    DELETE FROM revisions WHERE url = new.url;
    RETURN new;
END $$;
CREATE FUNCTION log_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO changes (url) VALUES (new.id);
    RETURN NULL;
END $$;
CREATE FUNCTION log_revision() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO revisions (url) VALUES (new.id);
    RETURN NULL;
END $$;

CREATE TRIGGER drop_earlier_change BEFORE INSERT ON changes
FOR EACH ROW EXECUTE FUNCTION drop_earlier_change();

CREATE TRIGGER drop_earlier_revision BEFORE INSERT ON revisions
FOR EACH ROW EXECUTE FUNCTION drop_earlier_revision();

CREATE TRIGGER log_change AFTER UPDATE OF state, visit, name ON urls
FOR EACH ROW WHEN (old.findable OR new.findable) EXECUTE FUNCTION log_change();

CREATE TRIGGER log_name_change AFTER INSERT ON urls
FOR EACH ROW WHEN (new.state = 'indexed') EXECUTE FUNCTION log_change();

CREATE TRIGGER log_name_revision AFTER INSERT ON urls
FOR EACH ROW WHEN (new.state = 'indexed') EXECUTE FUNCTION log_revision();

CREATE TRIGGER log_revision AFTER UPDATE OF state, content, name, listed_size, listed_time ON urls
FOR EACH ROW WHEN ('indexed' IN (old.state, new.state) AND
    (old.state, old.content, old.name, old.listed_size, iif(old.name NOTNULL, old.listed_time, 0))
    IS DISTINCT FROM
    (new.state, new.content, new.name, new.listed_size, iif(new.name NOTNULL, new.listed_time, 0)))
EXECUTE FUNCTION log_revision();

-- These run once for a statement, because each update of a count would leave a dead row behind.
CREATE FUNCTION tally_new() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO tallies SELECT state, reason, host, count(*) FROM added GROUP BY 1, 2, 3
    ON CONFLICT (state, reason, host) DO UPDATE SET count = tallies.count + excluded.count;
    RETURN NULL;
END $$;
CREATE FUNCTION tally_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO tallies
    SELECT state, reason, host, sum(step)
    FROM (SELECT state, reason, host, 1 AS step FROM added
          UNION ALL SELECT state, reason, host, -1 FROM removed) AS steps
    GROUP BY 1, 2, 3 HAVING sum(step) != 0
    ON CONFLICT (state, reason, host) DO UPDATE SET count = tallies.count + excluded.count;
    RETURN NULL;
END $$;

CREATE TRIGGER tally_new AFTER INSERT ON urls REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION tally_new();

CREATE TRIGGER tally_change AFTER UPDATE ON urls REFERENCING OLD TABLE AS removed NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION tally_change();
