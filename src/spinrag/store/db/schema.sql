-- Format 2, for both stores. Times are seconds since 1970, UTC.
--
-- fragments.py fills in the names in braces for each database. In SQLite every index ends in the
-- id, and queries rely on that order, so some indexes get the id added for PostgreSQL.

CREATE TABLE settings (name {TEXT} PRIMARY KEY, value {TEXT} NOT NULL);  -- values are JSON

CREATE TABLE seeds (
    id {INTEGER_KEY},
    url {TEXT} NOT NULL UNIQUE,
    options {TEXT} NOT NULL,
    roots {TEXT} NOT NULL,
    private BOOLEAN NOT NULL,
    credentials {TEXT} NOT NULL,  -- names of options, never their values
    login {INTEGER} NOT NULL,
    version {INTEGER} NOT NULL,  -- rises with every change to any seed
    is_http_guessed BOOLEAN NOT NULL DEFAULT FALSE  -- the user never wrote its http://
);
CREATE INDEX seeds_by_version ON seeds (version);
CREATE INDEX seeds_with_credentials ON seeds (id) WHERE credentials != '';

-- Every URL ever seen. The frontier is the rows that have a due time.
CREATE TABLE urls (
    id {INTEGER_KEY},
    url {TEXT} NOT NULL UNIQUE,
    host {TEXT} NOT NULL,
    kind {TEXT} NOT NULL,
    -- Where it came from.
    seed {INTEGER} NOT NULL,
    parent {INTEGER},
    via {TEXT} NOT NULL,
    depth {INTEGER} NOT NULL,
    redirects {TEXT} NOT NULL,  -- the URLs that redirected to it since the last page
    unproductive {INTEGER} NOT NULL,  -- how many pages in a row on the way here had no new text
    note {TEXT} NOT NULL DEFAULT '',  -- why an extension chose it, in words
    memo {TEXT} NOT NULL DEFAULT '',  -- what that extension wants to know when it is fetched
    features {TEXT} NOT NULL DEFAULT '',  -- by which a focused crawl rates the link to it
    -- What became of it.
    state {TEXT} NOT NULL,
    reason {TEXT} NOT NULL,
    detail {TEXT} NOT NULL,
    visit {INTEGER},  -- the latest; NULL for a URL that was never requested
    content {BLOB},  -- its digest, while the page may be searched
    relevance {REAL},  -- to the topic, from 0 to 1
    rank {INTEGER},  -- of the URLs with one copy key, the lowest stands for all
    -- What an FTP listing or a Gopher menu says of it. A sitemap gives only the time.
    name {TEXT},
    type {TEXT},
    listed_size {INTEGER},
    listed_time {REAL},
    -- A listed URL is found by its name, whatever came of reading it.
    findable BOOLEAN GENERATED ALWAYS AS (
        state = 'indexed' OR (
            name IS NOT NULL AND visit IS NOT NULL
            AND state IN ('duplicate', 'fetched', 'noted', 'failed')
            AND reason NOT IN ('noindex', 'not-found', 'soft-404', 'links-only')
        )
    ) {sqlite:VIRTUAL}{postgres:STORED},
    -- When it is next to be fetched.
    due {REAL},
    purpose {TEXT} NOT NULL DEFAULT '',  -- see model.job.Purpose
    priority {REAL} NOT NULL DEFAULT 0,  -- lowest first
    attempts {INTEGER} NOT NULL DEFAULT 0,
    crashes {INTEGER} NOT NULL DEFAULT 0,
    shortened BOOLEAN NOT NULL DEFAULT FALSE,  -- found nearer to a seed than its links were told
    recrawl {INTEGER} NOT NULL DEFAULT 0,  -- the latest that has dealt with it
    hidden_visit {INTEGER},  -- its latest, while an option or the lack of a link leaves it out
    -- What the detail says in words, for code to read: see model.verdict.Verdict.
    subject {TEXT} NOT NULL DEFAULT '',
    flag {TEXT} NOT NULL DEFAULT '',
    -- How its copies are found, while it has content: see policy.pages.copies.
    copy_key {BLOB},
    canonical {TEXT},  -- the URL that it names as canonical, if that is another
    label {INTEGER} NOT NULL DEFAULT 0  -- see model.job.Job.label
);
CREATE INDEX urls_queue ON urls (host, due, priority{postgres:, id}) WHERE due IS NOT NULL;
CREATE INDEX urls_requisites ON urls (host{postgres:, id}) WHERE due IS NOT NULL AND kind = 'requisite';
CREATE INDEX urls_rated ON urls (id) WHERE features != '' AND due IS NOT NULL;
CREATE INDEX urls_listed ON urls (parent{postgres:, id}) WHERE name IS NOT NULL;
CREATE INDEX urls_copies ON urls (content, rank{postgres:, id}) WHERE content IS NOT NULL;
CREATE INDEX urls_shown ON urls (copy_key{postgres:, id}) WHERE state = 'indexed' AND content IS NOT NULL;
CREATE INDEX urls_alike ON urls (copy_key, rank{postgres:, id}) WHERE content IS NOT NULL;
CREATE INDEX urls_naming ON urls (canonical, rank{postgres:, id}) WHERE canonical IS NOT NULL;
CREATE INDEX urls_visited ON urls (id) WHERE visit IS NOT NULL;  -- most are only links or names
CREATE INDEX urls_shortened ON urls (depth{postgres:, id}) WHERE shortened;
-- A subject can quote any URL of a site, and so be too long for an index row in PostgreSQL.
CREATE INDEX urls_cut ON urls (reason{sqlite:, subject}{postgres:, id})
    WHERE reason IN ('trap', 'maze', 'idle-parameter');
CREATE INDEX urls_low_yield ON urls ({sqlite:subject}{postgres:id}) WHERE reason = 'low-yield';
CREATE INDEX urls_spare ON urls (host, priority{postgres:, id}) WHERE reason = 'surveyed';
CREATE INDEX urls_hidden ON urls (id) WHERE hidden_visit IS NOT NULL;
-- For the list of URLs. Every row meets the condition, which keeps other queries from choosing it.
CREATE INDEX urls_by_outcome ON urls (state, reason, host{postgres:, id}) WHERE url != '';

-- The requests for a URL. Of those in a row that find it unchanged, only the latest is kept.
CREATE TABLE visits (
    id {INTEGER_KEY},
    url {INTEGER} NOT NULL,
    at {REAL} NOT NULL,
    status {INTEGER},
    content_type {TEXT} NOT NULL,
    size {INTEGER},
    etag {TEXT} NOT NULL,
    last_modified {TEXT} NOT NULL,
    snippet_limit {INTEGER},
    credentialed BOOLEAN NOT NULL,
    archived BOOLEAN NOT NULL,  -- the archive has this answer
    noarchive BOOLEAN NOT NULL,  -- the page forbids copies
    content {BLOB},
    links {BLOB},
    robots_header {TEXT} NOT NULL DEFAULT '',  -- its X-Robots-Tag, or ? if that is not known
    expires {REAL}  -- the time in its unavailable_after
);
CREATE INDEX visits_of_url ON visits (url{postgres:, id});
CREATE INDEX visits_credentialed ON visits (id) WHERE credentialed;
CREATE INDEX visits_noarchive ON visits (url{postgres:, id}) WHERE noarchive;

-- Every different body that was worth keeping. Text and source are compressed with Zstandard.
CREATE TABLE contents (
    digest {BLOB} NOT NULL UNIQUE,
    title {TEXT} NOT NULL,
    description {TEXT} NOT NULL,
    language {TEXT} NOT NULL,
    filetype {TEXT} NOT NULL,
    date {TEXT} NOT NULL,
    charset {TEXT} NOT NULL,
    headings {TEXT} NOT NULL,
    meta {TEXT} NOT NULL,
    text {BLOB} NOT NULL,
    source {BLOB} NOT NULL,
    published {TEXT} NOT NULL DEFAULT '',
    author {TEXT} NOT NULL DEFAULT '',
    page_type {TEXT} NOT NULL DEFAULT '',
    full_title {TEXT} NOT NULL DEFAULT '',
    comments {BLOB} NOT NULL DEFAULT {sqlite:x}'',
    furniture {BLOB} NOT NULL DEFAULT {sqlite:x}'',
    structured_data {BLOB} NOT NULL DEFAULT {sqlite:x}'',
    list_links {BLOB} NOT NULL DEFAULT {sqlite:x}'',
    fields {BLOB} NOT NULL DEFAULT {sqlite:x}'',
    edited {TEXT} NOT NULL DEFAULT ''  -- the parts that the user's extensions have set
);
CREATE INDEX contents_lists ON contents (digest) WHERE length(list_links) > 0;

-- The files of the archive. What lies past `size` was never committed.
CREATE TABLE warcs (
    id {INTEGER_KEY},
    name {TEXT} NOT NULL UNIQUE,
    size {INTEGER} NOT NULL,
    writer {INTEGER} NOT NULL,  -- the worker that made it, or 0
    bucket {TEXT} NOT NULL,  -- its s3:// prefix, if it is not to stay in the folder
    state {TEXT} NOT NULL  -- local, or for a bucket open and then uploaded
);
CREATE INDEX warcs_open ON warcs (writer) WHERE state = 'open';

-- WARC files that are to be deleted: those that were replaced, and unfinished replacements.
CREATE TABLE obsolete_warcs (name {TEXT} PRIMARY KEY, bucket {TEXT} NOT NULL);

-- Every response, resource and revisit record in the files of the archive.
CREATE TABLE captures (
    id {INTEGER_KEY},
    key {TEXT} NOT NULL,  -- the URL as CDXJ sorts it, cut short if it is very long
    url {TEXT} NOT NULL,  -- as text, since robots.txt is not among the urls
    at {REAL} NOT NULL,
    status {INTEGER} NOT NULL,
    media_type {TEXT} NOT NULL,
    digest {BLOB} NOT NULL,  -- SHA-1 of the payload
    size {INTEGER} NOT NULL,  -- of the payload
    truncated {TEXT} NOT NULL,
    credentialed BOOLEAN NOT NULL,
    record {TEXT} NOT NULL,  -- its WARC-Record-ID
    original {TEXT},  -- for a revisit: that of the record which holds the payload
    warc {INTEGER} NOT NULL,
    start {INTEGER} NOT NULL,
    length {INTEGER} NOT NULL,
    is_held BOOLEAN NOT NULL DEFAULT FALSE,  -- it was held back, and does not stand for the page
    is_removed BOOLEAN NOT NULL DEFAULT FALSE,  -- it stays only until its file is rewritten
    confirmed_at {REAL},  -- when a later request last got the same answer, or "not modified"
    head_hash {INTEGER},  -- of the headers that say what the payload means; NULL in format 1
    page {INTEGER}  -- the id of the URL whose scripts requested it as data, under --render
);
CREATE INDEX captures_of_url ON captures (key, at{postgres:, id});
CREATE INDEX captures_of_warc ON captures (warc{postgres:, id});
CREATE INDEX captures_credentialed ON captures (id) WHERE credentialed;
CREATE INDEX captures_of_payload ON captures (digest{postgres:, id}) WHERE original IS NULL;
CREATE INDEX captures_of_original ON captures (original{postgres:, id}) WHERE original IS NOT NULL;
CREATE INDEX captures_of_page ON captures (page{postgres:, id}) WHERE page IS NOT NULL;
CREATE INDEX captures_removed ON captures (warc{postgres:, id}) WHERE is_removed;

-- Every recrawl. One that was interrupted has not ended, and the next goes on with it.
CREATE TABLE recrawls (
    id {INTEGER_KEY},
    started {REAL} NOT NULL,
    ended {REAL},
    check_only BOOLEAN NOT NULL,
    checked {INTEGER} NOT NULL DEFAULT 0,  -- URLs that gave an answer
    unanswered {INTEGER} NOT NULL DEFAULT 0,
    trouble {TEXT} NOT NULL DEFAULT '',  -- JSON: one of those, its reason and the detail
    not_due {INTEGER} NOT NULL DEFAULT 0,  -- URLs that it had no reason to visit
    held {INTEGER} NOT NULL DEFAULT 0,  -- pages whose new answer it held back
    destinations {TEXT} NOT NULL DEFAULT ''  -- the keys of those that its findings are sent to
);

-- What recrawls found.
CREATE TABLE findings (
    id {AUTOINCREMENT_KEY},
    recrawl {INTEGER} NOT NULL,
    url {TEXT} NOT NULL,  -- as text, since a check adds no row to urls for a file that it sees listed
    at {REAL} NOT NULL,
    kind {TEXT} NOT NULL,  -- added, changed or gone
    old {BLOB},  -- this and `new` are digests of contents, or NULL where there is no text
    new {BLOB},
    detail {TEXT} NOT NULL,  -- why it is gone, or how the size or date of a file changed
    status {TEXT} NOT NULL DEFAULT 'reported',  -- see model.change.FindingStatus
    edits {TEXT} NOT NULL DEFAULT '[]',  -- JSON: hashes of what changed, and of where
    link_diff {TEXT} NOT NULL DEFAULT '',  -- the links and images that changed, as lines of a diff
    field_changes {TEXT} NOT NULL DEFAULT '[]'  -- JSON: see model.change.FieldChange
);
CREATE UNIQUE INDEX findings_of_recrawl ON findings (recrawl, url);
CREATE INDEX findings_of_url ON findings (url);
CREATE INDEX findings_unjudged ON findings (id) WHERE status IN ('waiting', 'accepted');

-- The findings that a command or a webhook has yet to accept.
CREATE TABLE outbox (
    destination {TEXT} NOT NULL,  -- a hash, and never the command or the URL
    finding {INTEGER} NOT NULL,
    delivery {TEXT} NOT NULL DEFAULT '',  -- the id under which it is sent, from the first attempt
    PRIMARY KEY (finding, destination)
);

-- The answers that would remove or replace a page. Each waits here until its site is judged, and
-- longer if it is held back. Its visit is the latest of its URL.
CREATE TABLE pending (
    url {INTEGER_KEY},
    origin {TEXT} NOT NULL,
    recrawl {INTEGER} NOT NULL,  -- the latest that got such an answer
    recrawls {INTEGER} NOT NULL,  -- how many did, in a row
    since {REAL} NOT NULL,  -- when the first of those did
    symptom {TEXT} NOT NULL,  -- see policy.recrawl.site_failures.Symptom
    fingerprint {TEXT} NOT NULL,  -- the same for answers that show one page
    sketch {TEXT} NOT NULL,  -- JSON: see policy.recrawl.placeholder_pages.TextSketch
    -- What its row in urls becomes if it is accepted.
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

-- The sites that seem to have failed as a whole, so that their stored pages are kept.
CREATE TABLE held_sites (
    origin {TEXT} NOT NULL,
    seed {INTEGER} NOT NULL,  -- 0 for the pages of all seeds that have only a few there
    recrawl {INTEGER} NOT NULL,  -- the first that held it
    since {REAL} NOT NULL,
    symptom {TEXT} NOT NULL,  -- the commonest
    example {TEXT} NOT NULL,  -- the URL of a page that shows it
    detail {TEXT} NOT NULL,  -- of the answer of that page
    lost {INTEGER} NOT NULL,  -- the pages that were found missing or replaced
    pages {INTEGER} NOT NULL,
    PRIMARY KEY (origin, seed)
);

-- The latest edits that most pages of an origin had. Its other pages show them when they are due.
CREATE TABLE template_edits (origin {TEXT} PRIMARY KEY, edits {TEXT} NOT NULL);  -- JSON: hashes

-- How often the URLs that were visited again had changed.
CREATE TABLE checks (
    url {INTEGER_KEY},
    visit {INTEGER} NOT NULL,  -- the latest that gave an answer: its validators are the ones to send
    history {TEXT} NOT NULL,
    is_stale BOOLEAN NOT NULL DEFAULT FALSE,  -- the next recrawl is to visit it, due or not
    unlinked_in {INTEGER}  -- the recrawl since which no link has led to it
);

-- The URLs that a sitemap or a feed listed when it was last read, a line each, compressed.
CREATE TABLE sitemap_entries (url {INTEGER_KEY}, entries {BLOB} NOT NULL);

-- The links of the visits, turned round. A block is a run of ids of the pages that they stand on.
CREATE TABLE backlinks (
    target {INTEGER} NOT NULL,
    block {INTEGER} NOT NULL,
    sources {TEXT} NOT NULL,  -- JSON: ids, negative where the link vouches for nothing
    anchors {TEXT} NOT NULL,  -- JSON: text, number of pages, and how many of those are public
    PRIMARY KEY (target, block)
) {sqlite:WITHOUT ROWID};
CREATE INDEX backlinks_of_block ON backlinks (block);

-- The blocks that are in backlinks. A stamp changes when a page of the block does.
CREATE TABLE blocks (id {INTEGER_KEY}, stamp {TEXT} NOT NULL);

-- The lines that a site, or one of its top folders, repeats on page after page.
CREATE TABLE boilerplate (
    area {TEXT} PRIMARY KEY,
    stamp {INTEGER} NOT NULL,  -- of the pages that they were learnt from
    lines {TEXT} NOT NULL,
    furniture {TEXT} NOT NULL DEFAULT '',  -- lines that are repeated outside the main content
    build_day {TEXT} NOT NULL DEFAULT ''  -- the day of the Last-Modified that most pages have
);

-- The pages that may be lists of other pages.
CREATE TABLE lists (
    url {INTEGER_KEY},
    content {BLOB} NOT NULL,  -- the digest of what was examined
    settled_in {INTEGER},  -- the seeds' version then, or NULL if a page that it links to was queued
    waits_for {INTEGER},  -- one of those queued pages
    own_lines {TEXT},  -- those that are not from other pages, or NULL if it is no list
    is_contents BOOLEAN NOT NULL,  -- it has neither excerpts nor dates
    role {TEXT} NOT NULL DEFAULT '',  -- see policy.pages.list_roles.ListRole
    text {TEXT} NOT NULL DEFAULT ''  -- its own lines, without those that other lists have too
);

-- The pages that have a version, or a translation.
CREATE TABLE variants (
    url {INTEGER_KEY},
    family {INTEGER} NOT NULL,  -- the lowest id among the variants of the page
    shown {INTEGER} NOT NULL,  -- the indexed page with its content: itself, unless it is a copy
    version {TEXT} NOT NULL,
    is_current BOOLEAN NOT NULL,
    language {TEXT} NOT NULL  -- the one that its URL names, if any
);
CREATE INDEX variants_shown ON variants (shown);
CREATE INDEX variants_of_family ON variants (family);

-- What the extensions save with each commit.
CREATE TABLE extension_state (
    extension {TEXT} NOT NULL,
    key {TEXT} NOT NULL,
    value {TEXT} NOT NULL,
    PRIMARY KEY (extension, key)
);

-- What they save about one host. Only the owner of the host writes it.
CREATE TABLE extension_host_state (
    host {TEXT} NOT NULL,
    extension {TEXT} NOT NULL,
    key {TEXT} NOT NULL,
    value {TEXT} NOT NULL,
    PRIMARY KEY (host, extension, key)
);
CREATE INDEX extension_host_state_by_key ON extension_host_state (extension, key);

-- Under --render, the one worker that may send requests to a host, and the pace that it must keep.
CREATE TABLE request_leases (
    host {TEXT} PRIMARY KEY,
    holder {INTEGER},
    waiter {INTEGER},  -- the worker that gets the lease next
    last_start {REAL} NOT NULL DEFAULT 0,
    rest_until {REAL} NOT NULL DEFAULT 0,
    slowdown {TEXT} NOT NULL DEFAULT '',
    crawl_delay {REAL} NOT NULL DEFAULT 0
);

CREATE TABLE robots (
    origin {TEXT} PRIMARY KEY,
    host {TEXT} NOT NULL,
    fetched_at {REAL} NOT NULL,
    body {BLOB} NOT NULL  -- empty if the site has none
);
CREATE INDEX robots_of_host ON robots (host);

-- A worker may commit only while its row exists.
CREATE TABLE workers (
    id {AUTOINCREMENT_KEY},
    alive_until {REAL} NOT NULL,
    quota {INTEGER} NOT NULL DEFAULT 0,  -- the pages that it may yet fetch, under --max-pages
    hosts {INTEGER} NOT NULL DEFAULT 0,
    note {TEXT} NOT NULL DEFAULT '',
    load {REAL} NOT NULL DEFAULT 0,
    pages {INTEGER} NOT NULL DEFAULT 0  -- those that it has committed
);

CREATE TABLE hosts (
    id {INTEGER_KEY},
    name {TEXT} NOT NULL UNIQUE,
    owner {INTEGER},
    waiting BOOLEAN NOT NULL DEFAULT FALSE,  -- has URLs for this run, and is not suspended
    last_start {REAL} NOT NULL DEFAULT 0,
    rest_until {REAL} NOT NULL DEFAULT 0,
    slowdown {TEXT} NOT NULL DEFAULT '',  -- why this run asks it less often than the options allow
    suspended_reason {TEXT} NOT NULL DEFAULT '',
    suspended_detail {TEXT} NOT NULL DEFAULT '',
    trap_state {TEXT} NOT NULL DEFAULT '',  -- JSON: the statistics of its URL patterns
    samples {TEXT} NOT NULL DEFAULT '[]',
    spares_picked {INTEGER} NOT NULL DEFAULT 0,  -- by a survey, beyond its servers' first pages
    has_spares BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX hosts_waiting ON hosts (owner) WHERE waiting;
CREATE INDEX hosts_spare ON hosts (spares_picked) WHERE has_spares;

-- What a worker has for the rows of a host that it may not write, such as links to that host.
CREATE TABLE inbox (
    id {INTEGER_KEY},
    host {TEXT} NOT NULL,
    has_links BOOLEAN NOT NULL,
    message {TEXT} NOT NULL  -- JSON: see store/write/inbox.py
);
CREATE INDEX inbox_of_host ON inbox (host);
CREATE INDEX inbox_with_links ON inbox (id) WHERE has_links;

-- The census: every origin that a URL names, of the protocols that are followed.
CREATE TABLE servers (
    id {INTEGER_KEY},
    origin {TEXT} NOT NULL UNIQUE,
    protocol {TEXT} NOT NULL,
    tld {TEXT} NOT NULL,
    tls BOOLEAN NOT NULL,
    first_seen {REAL} NOT NULL,
    last_seen {REAL} NOT NULL,
    first_answer {REAL},
    state {TEXT} NOT NULL DEFAULT 'linked',  -- or answering, or dead
    -- The latest request got a status, or there is a reason why not.
    status {INTEGER},
    reason {TEXT} NOT NULL DEFAULT '',
    banner {TEXT} NOT NULL DEFAULT '',
    software {TEXT} NOT NULL DEFAULT '',
    version {TEXT} NOT NULL DEFAULT '',
    pages {INTEGER} NOT NULL DEFAULT 0,
    is_picked BOOLEAN NOT NULL DEFAULT FALSE,  -- a survey has chosen its first page
    network {TEXT} NOT NULL DEFAULT ''  -- see store.census.write.Network
);

-- The URLs whose place in search may have changed. Each index follows it with its own cursor.
-- Only the last change of a URL is kept, so the log never outgrows the collection.
CREATE TABLE changes (sequence {AUTOINCREMENT_KEY}, url {INTEGER} NOT NULL);
CREATE INDEX changes_of_url ON changes (url);

-- The URLs whose record in an export differs from what it was, each at its latest revision.
CREATE TABLE revisions (sequence {AUTOINCREMENT_KEY}, url {INTEGER} NOT NULL UNIQUE);

-- The entries of those two logs that have yet to get their numbers: see postgres/log_numbering.sql.
CREATE TABLE unnumbered (
    writer {INTEGER} NOT NULL,  -- the id of the transaction
    log {TEXT} NOT NULL,
    place {INTEGER} NOT NULL,
    url {INTEGER} NOT NULL
);
CREATE INDEX unnumbered_of_writer ON unnumbered (writer);

-- The pages that `Collection.stream` has yielded, each with the digest that it had then.
CREATE TABLE streamed (url {INTEGER_KEY}, content {BLOB});

-- Running counts of urls, so that a status costs the same at any size.
CREATE TABLE tallies (
    state {TEXT} NOT NULL,
    reason {TEXT} NOT NULL,
    host {TEXT} NOT NULL,
    count {INTEGER} NOT NULL,
    PRIMARY KEY (state, reason, host)
) {sqlite:WITHOUT ROWID};
