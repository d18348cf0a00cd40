-- Upgrades a store from format 1 to format 2. It runs on both stores, in one transaction.
--
-- schema.sql explains the columns. Users have stores that this file has upgraded, so the schema that
-- it gives must stay as it is. A change to the schema needs a new format, with a migration of its own.

ALTER TABLE urls RENAME COLUMN trail TO redirects;
ALTER TABLE urls RENAME COLUMN barren TO unproductive;
ALTER TABLE urls RENAME COLUMN clues TO features;
ALTER TABLE urls RENAME COLUMN errand TO purpose;
ALTER TABLE hosts RENAME COLUMN parked_reason TO suspended_reason;
ALTER TABLE hosts RENAME COLUMN parked_detail TO suspended_detail;
ALTER TABLE hosts RENAME COLUMN ledger TO trap_state;
ALTER TABLE strategies RENAME TO extension_state;
ALTER TABLE extension_state RENAME COLUMN strategy TO extension;
{postgres:ALTER INDEX strategies_pkey RENAME TO extension_state_pkey};

ALTER TABLE urls ADD COLUMN recrawl {INTEGER} NOT NULL DEFAULT 0;
ALTER TABLE urls ADD COLUMN hidden_visit {INTEGER};
CREATE INDEX urls_hidden ON urls (id) WHERE hidden_visit IS NOT NULL;
CREATE INDEX urls_by_outcome ON urls (state, reason, host{postgres:, id}) WHERE url != '';

-- Format 1 kept these facts only in the words of the detail.
ALTER TABLE urls ADD COLUMN subject {TEXT} NOT NULL DEFAULT '';
ALTER TABLE urls ADD COLUMN flag {TEXT} NOT NULL DEFAULT '';
UPDATE urls SET subject = detail WHERE state = 'redirect' OR state = 'duplicate' AND content IS NULL;
UPDATE urls SET subject = substr(detail, 1, CAST({instr}(detail || ' ', ' ') - 1 AS INTEGER))
WHERE reason IN ('trap', 'maze', 'idle-parameter');
UPDATE urls SET flag = 'needs-scripts' WHERE detail LIKE 'scripts seem to make its text%';
UPDATE urls SET flag = 'rendered' WHERE detail LIKE 'rendered in a browser%';
UPDATE urls SET flag = 'render-failed', subject = substr(detail, 41)
WHERE detail LIKE 'read as served, since rendering failed: %';
UPDATE urls SET subject = substr(subject, 1, CAST({instr}(subject || ';', ';') - 1 AS INTEGER))
WHERE flag = 'render-failed';
UPDATE urls SET flag = 'truncated' WHERE detail = 'the archive held only its start';
UPDATE findings SET detail = rtrim(detail, ': ') WHERE detail LIKE '%: ';

-- Format 1 knew only identical copies, and its ranks had another scale: see policy/pages/copies.py.
-- When the stored pages are next read again, they get their full keys and ranks.
ALTER TABLE urls ADD COLUMN copy_key {BLOB};
ALTER TABLE urls ADD COLUMN canonical {TEXT};
UPDATE urls SET copy_key = content,
    rank = (rank / 1000000 + rank / 2000000) * 1000000000000000 + 10000 + rank % 1000000
WHERE rank IS NOT NULL;
DROP INDEX urls_shown;
CREATE INDEX urls_shown ON urls (copy_key{postgres:, id}) WHERE state = 'indexed' AND content IS NOT NULL;
CREATE INDEX urls_alike ON urls (copy_key, rank{postgres:, id}) WHERE content IS NOT NULL;
CREATE INDEX urls_naming ON urls (canonical, rank{postgres:, id}) WHERE canonical IS NOT NULL;

-- This index held the detail, which in PostgreSQL may be too long for an index row.
DROP INDEX urls_cut;
CREATE INDEX urls_cut ON urls (reason{sqlite:, subject}{postgres:, id})
    WHERE reason IN ('trap', 'maze', 'idle-parameter');

ALTER TABLE urls ADD COLUMN label {INTEGER} NOT NULL DEFAULT 0;
CREATE INDEX urls_low_yield ON urls ({sqlite:subject}{postgres:id}) WHERE reason = 'low-yield';

-- The number is MAX_KEY_CHARACTERS of warc/surt.py.
UPDATE captures SET key = substr(key, 1, 2500) WHERE length(key) > 2500;

ALTER TABLE visits ADD COLUMN robots_header {TEXT} NOT NULL DEFAULT '';
ALTER TABLE visits ADD COLUMN expires {REAL};

-- Format 1 did not record who chose http://. A seed that has had credentials goes on with them.
ALTER TABLE seeds ADD COLUMN is_http_guessed BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE seeds SET is_http_guessed = TRUE WHERE substr(url, 1, 5) = 'http:' AND credentials = '';

ALTER TABLE servers ADD COLUMN network {TEXT} NOT NULL DEFAULT '';
UPDATE servers SET network = 'unrecorded' WHERE state != 'linked';

ALTER TABLE captures ADD COLUMN is_held BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE captures ADD COLUMN is_removed BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE captures ADD COLUMN confirmed_at {REAL};
ALTER TABLE captures ADD COLUMN head_hash {INTEGER};
ALTER TABLE captures ADD COLUMN page {INTEGER};
CREATE INDEX captures_of_original ON captures (original{postgres:, id}) WHERE original IS NOT NULL;
CREATE INDEX captures_of_page ON captures (page{postgres:, id}) WHERE page IS NOT NULL;
CREATE INDEX captures_removed ON captures (warc{postgres:, id}) WHERE is_removed;
CREATE INDEX visits_noarchive ON visits (url{postgres:, id}) WHERE noarchive;
CREATE TABLE obsolete_warcs (name {TEXT} PRIMARY KEY, bucket {TEXT} NOT NULL);

CREATE INDEX seeds_with_credentials ON seeds (id) WHERE credentials != '';
CREATE INDEX visits_credentialed ON visits (id) WHERE credentialed;
CREATE INDEX captures_credentialed ON captures (id) WHERE credentialed;

-- The next crawl, recrawl or reindex fills these in from the stored source.
ALTER TABLE contents ADD COLUMN published {TEXT} NOT NULL DEFAULT '';
ALTER TABLE contents ADD COLUMN author {TEXT} NOT NULL DEFAULT '';
ALTER TABLE contents ADD COLUMN page_type {TEXT} NOT NULL DEFAULT '';
ALTER TABLE contents ADD COLUMN full_title {TEXT} NOT NULL DEFAULT '';
ALTER TABLE contents ADD COLUMN comments {BLOB} NOT NULL DEFAULT {sqlite:x}'';
ALTER TABLE contents ADD COLUMN furniture {BLOB} NOT NULL DEFAULT {sqlite:x}'';
ALTER TABLE contents ADD COLUMN structured_data {BLOB} NOT NULL DEFAULT {sqlite:x}'';
ALTER TABLE contents ADD COLUMN list_links {BLOB} NOT NULL DEFAULT {sqlite:x}'';
ALTER TABLE contents ADD COLUMN fields {BLOB} NOT NULL DEFAULT {sqlite:x}'';
ALTER TABLE contents ADD COLUMN edited {TEXT} NOT NULL DEFAULT '';
CREATE INDEX contents_lists ON contents (digest) WHERE length(list_links) > 0;

CREATE TABLE lists (
    url {INTEGER_KEY},
    content {BLOB} NOT NULL,
    settled_in {INTEGER},
    waits_for {INTEGER},
    own_lines {TEXT},
    is_contents BOOLEAN NOT NULL,
    role {TEXT} NOT NULL DEFAULT '',
    text {TEXT} NOT NULL DEFAULT ''
);

CREATE TABLE variants (
    url {INTEGER_KEY},
    family {INTEGER} NOT NULL,
    shown {INTEGER} NOT NULL,
    version {TEXT} NOT NULL,
    is_current BOOLEAN NOT NULL,
    language {TEXT} NOT NULL
);
CREATE INDEX variants_shown ON variants (shown);
CREATE INDEX variants_of_family ON variants (family);

ALTER TABLE boilerplate ADD COLUMN furniture {TEXT} NOT NULL DEFAULT '';
ALTER TABLE boilerplate ADD COLUMN build_day {TEXT} NOT NULL DEFAULT '';

ALTER TABLE recrawls ADD COLUMN not_due {INTEGER} NOT NULL DEFAULT 0;
ALTER TABLE recrawls ADD COLUMN held {INTEGER} NOT NULL DEFAULT 0;
ALTER TABLE recrawls ADD COLUMN destinations {TEXT} NOT NULL DEFAULT '';

ALTER TABLE findings ADD COLUMN status {TEXT} NOT NULL DEFAULT 'reported';
ALTER TABLE findings ADD COLUMN edits {TEXT} NOT NULL DEFAULT '[]';
ALTER TABLE findings ADD COLUMN link_diff {TEXT} NOT NULL DEFAULT '';
ALTER TABLE findings ADD COLUMN field_changes {TEXT} NOT NULL DEFAULT '[]';
DROP INDEX findings_of_content;
CREATE INDEX findings_of_url ON findings (url);
CREATE INDEX findings_unjudged ON findings (id) WHERE status IN ('waiting', 'accepted');

ALTER TABLE checks DROP COLUMN doubted_at;
ALTER TABLE checks ADD COLUMN unlinked_in {INTEGER};

CREATE TABLE pending (
    url {INTEGER_KEY},
    origin {TEXT} NOT NULL,
    recrawl {INTEGER} NOT NULL,
    recrawls {INTEGER} NOT NULL,
    since {REAL} NOT NULL,
    symptom {TEXT} NOT NULL,
    fingerprint {TEXT} NOT NULL,
    sketch {TEXT} NOT NULL,
    kind {TEXT} NOT NULL,
    state {TEXT} NOT NULL,
    reason {TEXT} NOT NULL,
    detail {TEXT} NOT NULL,
    subject {TEXT} NOT NULL,
    flag {TEXT} NOT NULL,
    content {BLOB},
    rank {INTEGER},
    copy_key {BLOB},
    canonical {TEXT},
    relevance {REAL}
);
CREATE INDEX pending_of_origin ON pending (origin);

CREATE TABLE held_sites (
    origin {TEXT} NOT NULL,
    seed {INTEGER} NOT NULL,
    recrawl {INTEGER} NOT NULL,
    since {REAL} NOT NULL,
    symptom {TEXT} NOT NULL,
    example {TEXT} NOT NULL,
    detail {TEXT} NOT NULL,
    lost {INTEGER} NOT NULL,
    pages {INTEGER} NOT NULL,
    PRIMARY KEY (origin, seed)
);

CREATE TABLE sitemap_entries (url {INTEGER_KEY}, entries {BLOB} NOT NULL);

CREATE TABLE streamed (url {INTEGER_KEY}, content {BLOB});

CREATE TABLE outbox (
    destination {TEXT} NOT NULL,
    finding {INTEGER} NOT NULL,
    delivery {TEXT} NOT NULL DEFAULT '',
    PRIMARY KEY (finding, destination)
);

CREATE TABLE unnumbered (
    writer {INTEGER} NOT NULL,
    log {TEXT} NOT NULL,
    place {INTEGER} NOT NULL,
    url {INTEGER} NOT NULL
);
CREATE INDEX unnumbered_of_writer ON unnumbered (writer);

CREATE TABLE inbox (
    id {INTEGER_KEY},
    host {TEXT} NOT NULL,
    has_links BOOLEAN NOT NULL,
    message {TEXT} NOT NULL
);
CREATE INDEX inbox_of_host ON inbox (host);
CREATE INDEX inbox_with_links ON inbox (id) WHERE has_links;

ALTER TABLE workers ADD COLUMN pages {INTEGER} NOT NULL DEFAULT 0;

CREATE TABLE template_edits (origin {TEXT} PRIMARY KEY, edits {TEXT} NOT NULL);

CREATE TABLE request_leases (
    host {TEXT} PRIMARY KEY,
    holder {INTEGER},
    waiter {INTEGER},
    last_start {REAL} NOT NULL DEFAULT 0,
    rest_until {REAL} NOT NULL DEFAULT 0,
    slowdown {TEXT} NOT NULL DEFAULT '',
    crawl_delay {REAL} NOT NULL DEFAULT 0
);

CREATE TABLE extension_host_state (
    host {TEXT} NOT NULL,
    extension {TEXT} NOT NULL,
    key {TEXT} NOT NULL,
    value {TEXT} NOT NULL,
    PRIMARY KEY (host, extension, key)
);
CREATE INDEX extension_host_state_by_key ON extension_host_state (extension, key);

-- The state of --ascend moves to its hosts. Each key starts with the host, and may have a port.
INSERT INTO extension_host_state
SELECT rtrim(iif({instr}(site, ':') > 0, rtrim(site, '0123456789'), site), ':.'), 'ascent', key, value
FROM (SELECT substr(key, 1, CAST({instr}(key, '/') - 1 AS INTEGER)) AS site, key, value
      FROM extension_state WHERE extension = 'ascent') AS probes;

-- Each form moves to the host of its action, or else to that of its page. The value of its key
-- `form/...` starts with {"action": " and the action, and the host is that of any URL there.
INSERT INTO extension_host_state
SELECT coalesce(
           (SELECT host FROM urls WHERE url >= origin || '/' AND url < origin || '0' LIMIT 1),
           (SELECT host FROM urls WHERE url = page), ''),
       'forms', part.key, part.value
FROM (SELECT substr(key, 5) AS suffix,
             substr(value, 13, CAST({instr}(substr(value, 21), '/') + 7 AS INTEGER)) AS origin,
             {postgres:CAST(}value{postgres: AS json)} ->> 'page' AS page
      FROM extension_state WHERE extension = 'forms' AND key LIKE 'form/%') AS form
JOIN extension_state AS part ON part.extension = 'forms' AND part.key IN (
    'form' || suffix, 'work' || suffix, 'shape' || suffix, 'layouts' || suffix, 'links' || suffix);

-- A chunk of `words` held pairs of a host and the words of a page. Each host gets its own pages.
INSERT INTO extension_host_state
SELECT page.value ->> 0, 'forms', chunk.key,
       '[' || min(chunk.parsed ->> 0) || ', '
           || {sqlite:json_group_array}{postgres:json_agg}(page.value ->> 1) || ']'
FROM (SELECT key, {postgres:CAST(}value{postgres: AS json)} AS parsed
      FROM extension_state WHERE extension = 'forms' AND key LIKE 'words/%') AS chunk,
     {sqlite:json_each}{postgres:json_array_elements}(chunk.parsed -> 1) AS page
GROUP BY page.value ->> 0, chunk.key;

-- The digests of URLs and lines do not tell their host, so each host with a form gets all of them.
-- They can take 16 MB, so at most 50 hosts do, and first those whose forms are not yet done.
INSERT INTO extension_host_state
SELECT host, 'forms', key, value
FROM (SELECT host FROM extension_host_state
      WHERE extension = 'forms' AND key LIKE 'form/%' AND {instr}(value, '"issued": 0,') = 0
      GROUP BY host
      ORDER BY max({instr}(value, '"end": ""') + {instr}(value, '"end": "budget"')) DESC, host
      LIMIT 50) AS submitting, extension_state
WHERE extension = 'forms' AND (key LIKE 'asked/%' OR key LIKE 'met/%' OR key LIKE 'lines/%');

DELETE FROM extension_state WHERE extension IN ('ascent', 'forms');

-- Format 1 did not record the X-Robots-Tag header. Where a page shows signs of a robots directive,
-- mark the header of its current visit as unknown, so that the next recrawl fetches it in full.
UPDATE visits SET robots_header = '?' WHERE id IN (
    SELECT urls.visit FROM urls
    JOIN visits AS latest ON latest.id = urls.visit
    LEFT JOIN contents ON contents.digest = latest.content
    WHERE latest.snippet_limit IS NOT NULL
       OR latest.noarchive
       OR {instr}(lower(contents.meta), 'unavailable_after') > 0
    UNION
    SELECT page.visit FROM urls AS link
    JOIN urls AS page ON page.id = link.parent
    WHERE link.reason = 'nofollow'
);

-- This makes the next run apply --exclude and the other filters to the pages that are stored.
INSERT INTO settings (name, value) VALUES ('must_refilter', 'true')
ON CONFLICT (name) DO UPDATE SET value = excluded.value;
