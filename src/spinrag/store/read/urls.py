"""Looks up URLs, their pages and their counts in the store."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from spinrag.model.document import Document, Link
from spinrag.model.job import JobKind, Via
from spinrag.model.records import record
from spinrag.model.schemes.hash_routes import route_path, with_route
from spinrag.model.url import MAX_URL_CHARACTERS, has_scheme, parse_url, typed_fragment
from spinrag.model.verdict import Flag, Reason, State, Verdict
from spinrag.store import document_rows
from spinrag.store.compression import (
    anchor_text,
    damage_error,
    decompress_links,
    decompress_source,
    urls_linked_via,
)
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier.states import TRAP_REASONS, VERDICT
from spinrag.store.read import listed_files

PAGE_ROWS = 100
SAMPLED_PAGES = 20_000  # a summary reads only the latest pages, so it costs the same at any size


@record
class UrlRecord:
    """A stored URL with its latest visit."""

    id: int
    url: str
    host: str
    kind: JobKind
    seed: int
    parent: int | None
    via: Via
    depth: int
    verdict: Verdict
    due: float | None
    fetched_at: float | None
    status: int | None
    content_type: str | None
    size: int | None
    etag: str | None
    last_modified: str | None
    snippet_limit: int | None
    credentialed: bool | None
    digest: bytes | None
    name: str | None
    """The name, type and listed time come from an FTP listing or a Gopher menu."""
    type: str | None
    listed_time: float | None
    note: str
    """An extension may say here why it chose the URL."""
    relevance: float | None


@record
class StateCount:
    """The number of URLs that have one state and reason, on one host or on all."""

    state: State
    reason: Reason
    host: str
    count: int


_COLUMNS = f"""urls.id, urls.url, host, kind, seed, parent, via, depth, {VERDICT}, due,
    at, status, content_type, iif(urls.url {{glob:ftp*/}}, NULL, coalesce(listed_size, size)),
    etag, last_modified, snippet_limit,
    visits.credentialed
      OR (name IS NOT NULL AND {listed_files.LISTING_VISIT.format("credentialed")}),
    urls.content, name, type, listed_time, note, relevance"""
_RECORDS = f"SELECT {_COLUMNS} FROM urls LEFT JOIN visits ON visits.id = urls.visit"


def _record(row: Row) -> UrlRecord:
    id, url, host, kind, seed, parent, via, depth = row[:8]
    try:
        verdict = Verdict.from_row(*row[8:13])
        return UrlRecord(
            id, url, host, JobKind(kind), seed, parent, Via(via), depth, verdict, *row[13:]
        )
    except ValueError:
        raise damage_error("the row of a URL is garbled") from None


def _first(db: Database, condition: str, *parameters: object) -> UrlRecord | None:
    rows = db.rows(f"{_RECORDS} WHERE {condition} LIMIT 1", *parameters)
    return _record(rows[0]) if rows else None


def by_url(db: Database, url: str) -> UrlRecord | None:
    return _first(db, "urls.url = ?", url)


def range_under(origin: str) -> tuple[str, str]:
    """Return the exclusive bounds of all URLs that start with `origin` and a slash."""
    return origin + ".\x7f", origin + "0"  # "." sorts just before the slash, and "0" just after


def spellings(db: Database, text: str) -> list[str]:
    """Return the URLs that a user may mean by `text`, which need not have a scheme.

    A hash route counts if its shell was crawled route by route. Its query may be only an anchor.
    """
    schemes = ("https",) if has_scheme(text) else ("https", "http")
    urls, fragment = [parse_url(text, scheme) for scheme in schemes], typed_fragment(text)
    if fragment and (shells := [url for url in urls if _has_routes(db, url)]):
        urls = [
            with_route(url, route) for route in (fragment, route_path(fragment)) for url in shells
        ]
    return [url[: MAX_URL_CHARACTERS + 1] for url in urls]


def _has_routes(db: Database, shell: str) -> bool:
    sql = "SELECT 1 FROM urls WHERE url > ? AND url < ? LIMIT 1"
    return bool(db.value(sql, shell + "#", shell + "$"))  # "$" sorts just after "#"


def by_typed_url(db: Database, text: str) -> UrlRecord | None:
    """Look up a URL as a user typed it, perhaps without its scheme or its last slash."""
    urls = spellings(db, text)
    found = (by_url(db, url + slash) for slash in ("", "/") for url in urls)
    return next(filter(None, found), None)


def by_id(db: Database, id: int) -> UrlRecord | None:
    return _first(db, "urls.id = ?", id)


def by_ids(db: Database, ids: Sequence[int]) -> list[UrlRecord]:
    """Return the URLs with these ids, in the same order."""
    rows = {row[0]: row for row in db.rows(f"{_RECORDS} WHERE urls.id {{in_list}}", list(ids))}
    return [_record(rows[id]) for id in ids]


def indexed_copy(db: Database, id: int) -> UrlRecord | None:
    """Return the indexed page that has the content of a URL. That may be the URL itself."""
    key = "(SELECT copy_key FROM urls WHERE id = ? AND content IS NOT NULL)"
    return _first(db, f"state = 'indexed' AND urls.content IS NOT NULL AND copy_key = {key}", id)


def example(db: Database, state: State, reason: Reason) -> UrlRecord | None:
    return _first(db, "state = ? AND reason = ?", state.value, reason.value)


def all_records(db: Database, state: State | None = None) -> Iterator[UrlRecord]:
    """Yield every URL, or those in one state, in the order of discovery."""
    sql = f"{_RECORDS} WHERE urls.id > ? AND state = coalesce(?, state) ORDER BY urls.id"
    return map(_record, db.walk(sql, state and state.value, size=PAGE_ROWS))


_DOCUMENT = ", ".join(f"contents.{name}" for name in document_rows.COLUMNS)
_DOCUMENT_WIDTH = len(document_rows.COLUMNS)


def _content(db: Database, columns: str, digest: bytes) -> Row:
    if not (rows := db.rows(f"SELECT {columns} FROM contents WHERE digest = ?", digest)):
        raise damage_error("the text of a page is missing")
    return rows[0]


def document(
    db: Database, digest: bytes, columns: Sequence[str] = document_rows.COLUMNS
) -> Document:
    """Return a stored document. Name the `columns` that are needed, to decode only those."""
    return document_rows.from_row(_content(db, ", ".join(columns), digest), columns)


def documents(
    db: Database, digests: Collection[bytes], columns: Sequence[str] = document_rows.COLUMNS
) -> dict[bytes, Document]:
    """Return stored documents by their digests."""
    sql = f"SELECT digest, {', '.join(columns)} FROM contents WHERE digest IN ({{values}})"
    rows = db.with_values(sql, [(digest,) for digest in digests])
    if len(rows) < len(digests):
        raise damage_error("the text of a page is missing")
    return {row[0]: document_rows.from_row(row[1:], columns) for row in rows}


def page_at(db: Database, url: UrlRecord) -> Document:
    """Return the page at a URL. It has no text if only the name is known."""
    return _with_listed_title(url, document(db, url.digest) if url.digest else None)


def _with_listed_title(url: UrlRecord, page: Document | None) -> Document:
    if url.name is None:
        return page or Document("", filetype="")
    return listed_files.with_listing_facts(page, url.url, url.name, url.type or "", url.listed_time)


def source(db: Database, digest: bytes) -> tuple[bytes, str]:
    """Return the body as it was served, and the charset that its header named."""
    compressed, charset = _content(db, "source, charset", digest)
    return decompress_source(compressed, digest), charset


def searchable(
    db: Database, ids: Sequence[int], decode: Callable[[Row], Document] = document_rows.from_row
) -> Iterator[tuple[UrlRecord, Document]]:
    """Yield those of `ids` that are indexed with their text, in no order."""
    if not ids:
        return
    rows = db.rows(
        f"""SELECT {_COLUMNS}, {_DOCUMENT}
            FROM urls JOIN visits ON visits.id = urls.visit JOIN contents ON digest = urls.content
            WHERE urls.id {{in_list}} AND {{sqlite:+}}state = 'indexed' """,
        list(ids),
    )
    for row in rows:
        url = _record(row[:-_DOCUMENT_WIDTH])
        yield url, _with_listed_title(url, decode(row[-_DOCUMENT_WIDTH:]))


def load_hits(
    db: Database, ids: Sequence[int], decode: Callable[[Row], Document] = document_rows.from_row
) -> dict[int, tuple[UrlRecord, Document]]:
    """Return those of `ids` that are indexed, with their text or by their name."""
    pages = {url.id: (url, page) for url, page in searchable(db, ids, decode)}
    rest = [(id,) for id in ids if id not in pages]
    rows = db.with_values(f"{_RECORDS} WHERE urls.id IN ({{values}}) AND findable", rest)
    return pages | {url.id: (url, _with_listed_title(url, None)) for url in map(_record, rows)}


def titles(db: Database, ids: Sequence[int]) -> dict[int, tuple[str, str, str]]:
    """Return the URL, title and language of those of `ids` that are indexed."""
    rows = db.with_values(
        """SELECT id, url, coalesce(name, title), coalesce(language, '')
           FROM urls LEFT JOIN contents ON digest = content WHERE id IN ({values}) AND findable""",
        [(id,) for id in ids],
    )
    return {id: (url, title, language) for id, url, title, language in rows}


_LINKS = "SELECT links FROM urls JOIN visits ON visits.id = urls.visit WHERE urls.id = ?"


def links(db: Database, id: int) -> tuple[Link, ...]:
    return decompress_links(db.value(_LINKS, id))


def linked_via(db: Database, id: int, via: Via) -> list[str]:
    """Return the URLs of a page's links of one kind."""
    return urls_linked_via(db.value(_LINKS, id), via)


def link_text(db: Database, id: int, targets: Iterable[str]) -> str:
    """Return the anchor text of a page's link to one of `targets`."""
    return anchor_text(db.value(_LINKS, id), targets)


def states(db: Database, urls: Sequence[str]) -> dict[str, str]:
    sql = "SELECT url, state FROM urls WHERE url IN ({values})"
    return dict(db.with_values(sql, [(url,) for url in urls]))


def urls(db: Database, ids: Sequence[int]) -> list[Row]:
    return db.rows_at_once("id, url", "urls WHERE id {in_list}", list(ids))


def changes(db: Database, after: int, limit: int = PAGE_ROWS) -> tuple[int, list[int]] | None:
    """Read on in the change log. Return the last sequence number read, and the URL ids."""
    source = "(SELECT * FROM changes WHERE sequence > ? ORDER BY sequence LIMIT ?) AS log"
    rows = db.rows_at_once("sequence, url", source, after, limit)
    return (rows[-1][0], [id for _, id in rows]) if rows else None


def count_changes(db: Database, after: int) -> int:
    return int(db.value("SELECT count(*) FROM changes WHERE sequence > ?", after))


def last_change(db: Database) -> int:
    return int(db.value("SELECT max(sequence) FROM changes") or 0)


def forgotten_since(db: Database, sequence: int) -> list[int]:
    """Return the ids of the URLs that were forgotten after a place in the change log."""
    if not db.value("SELECT 1 FROM tallies WHERE state = 'gone' AND reason = 'forgotten' LIMIT 1"):
        return []  # this spares every search the backlog of a running crawl
    rows = db.rows(
        """SELECT changes.url FROM changes CROSS JOIN urls
           WHERE sequence > ? AND urls.id = changes.url AND reason = 'forgotten'""",
        sequence,
    )
    return [id for (id,) in rows]


def made_private_since(db: Database, sequence: int) -> list[int]:
    """Return the ids of the URLs that changed after a place in the log, and now need a login.

    Those that always needed one are left out, since no index can have them as public.
    """
    rows = db.rows(
        """SELECT urls.id FROM changes {sqlite:CROSS} JOIN urls ON urls.id = changes.url
           JOIN visits ON visits.id = urls.visit
           WHERE sequence > ? AND visits.credentialed AND EXISTS (
               SELECT 1 FROM visits AS old WHERE old.url = urls.id AND NOT old.credentialed)""",
        sequence,
    )
    return [id for (id,) in rows]


def last_visit(db: Database) -> int:
    return int(db.value("SELECT max(id) FROM visits") or 0)


def state_counts(db: Database, by_host: bool = False) -> list[StateCount]:
    rows = db.rows(
        f"""SELECT state, reason, {"host" if by_host else "''"}, sum(count)
            FROM tallies WHERE count > 0 GROUP BY 1, 2, 3"""
    )
    return [StateCount(State(s), Reason(r), host, count) for s, r, host, count in rows]


class TrapSummary(NamedTuple):
    """A URL pattern that is skipped, with the number of its URLs and one example."""

    reason: Reason
    pattern: str
    detail: str
    skipped: int
    example: str


def trap_summaries(db: Database, limit: int, reason: Reason | None = None) -> list[TrapSummary]:
    """Return the patterns that are skipped as traps, or else for `reason`, the largest first."""
    chosen = f"= '{reason}'" if reason else f"IN {TRAP_REASONS}"
    rows = db.rows(
        f"""SELECT reason, subject, detail, total, url
            FROM (SELECT count(*) AS total, min(id) AS first FROM urls
                  WHERE reason {chosen} GROUP BY reason, subject) AS traps
            JOIN urls ON id = first ORDER BY total DESC, first LIMIT ?""",
        limit,
    )
    return [TrapSummary(Reason(reason), *rest) for reason, *rest in rows]


class FlaggedHost(NamedTuple):
    """How many of a host's pages have a flag, with the URL and the subject of the first."""

    flagged: int
    pages: int
    has_flagged_seed: bool
    example: str
    subject: str


def flagged_hosts(db: Database, flag: Flag) -> list[FlaggedHost]:
    """Count the latest pages that have a flag, by host. The host with the most comes first."""
    rows = db.rows(
        """SELECT found, pages, has_seed, url, subject
           FROM (SELECT count(*) FILTER (WHERE is_flagged) AS found, count(*) AS pages,
                        count(*) FILTER (WHERE is_flagged AND depth = 0) > 0 AS has_seed,
                        min(iif(is_flagged, id, NULL)) AS first
                 FROM (SELECT id, host, depth, flag = ? AS is_flagged
                       FROM urls {sqlite:INDEXED BY urls_visited}
                       WHERE visit IS NOT NULL AND kind = 'page'
                         AND state IN ('indexed', 'duplicate', 'fetched', 'noted')
                       ORDER BY id DESC LIMIT ?) AS latest
                 GROUP BY host) AS sites
           JOIN urls ON urls.id = first ORDER BY found DESC""",
        flag.value,
        SAMPLED_PAGES,
    )
    return list(map(FlaggedHost._make, rows))


def indexed_under(db: Database, seed: int) -> int:
    """Count the indexed pages of a seed, but stop at two."""
    return len(db.rows("SELECT 1 FROM urls WHERE state = 'indexed' AND seed = ? LIMIT 2", seed))


def suspended_hosts(db: Database) -> dict[str, Verdict]:
    rows = db.rows(
        "SELECT name, suspended_reason, suspended_detail FROM hosts WHERE suspended_reason != ''"
    )
    return {name: Verdict(State.QUEUED, Reason(reason), detail) for name, reason, detail in rows}
