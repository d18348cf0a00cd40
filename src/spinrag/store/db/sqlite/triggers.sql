-- They keep the tables changes, revisions and tallies, as postgres/triggers.sql does.

CREATE TRIGGER drop_earlier_change BEFORE INSERT ON changes
BEGIN
    DELETE FROM changes WHERE url = new.url;
END;

CREATE TRIGGER log_change AFTER UPDATE OF state, visit, name ON urls
WHEN old.findable OR new.findable
BEGIN
    INSERT INTO changes (url) VALUES (new.id);
END;

CREATE TRIGGER log_name AFTER INSERT ON urls WHEN new.state = 'indexed'
BEGIN
    INSERT INTO changes (url) VALUES (new.id);
    INSERT INTO revisions (url) VALUES (new.id);
END;

CREATE TRIGGER drop_earlier_revision BEFORE INSERT ON revisions
BEGIN
    DELETE FROM revisions WHERE url = new.url;
END;

CREATE TRIGGER log_revision AFTER UPDATE OF state, content, name, listed_size, listed_time ON urls
WHEN 'indexed' IN (old.state, new.state) AND
    (old.state, old.content, old.name, old.listed_size, iif(old.name NOTNULL, old.listed_time, 0))
    IS NOT
    (new.state, new.content, new.name, new.listed_size, iif(new.name NOTNULL, new.listed_time, 0))
BEGIN
    INSERT INTO revisions (url) VALUES (new.id);
END;

CREATE TRIGGER tally_new AFTER INSERT ON urls
BEGIN
    INSERT INTO tallies VALUES (new.state, new.reason, new.host, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER tally_change AFTER UPDATE OF state, reason ON urls
BEGIN
    UPDATE tallies SET count = count - 1
    WHERE (state, reason, host) = (old.state, old.reason, old.host);
    INSERT INTO tallies VALUES (new.state, new.reason, new.host, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;
