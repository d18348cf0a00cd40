"""Looks up captures in the store, and reads their records from the WARC files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from hashlib import sha1

from spinrag.fetch.http.head import parse_head
from spinrag.model.errors import VERIFY_ADVICE, SpinragError
from spinrag.model.network.response import Headers
from spinrag.store import settings
from spinrag.store.archive import chronology, files
from spinrag.store.archive.files import Warc
from spinrag.store.db.database import Database, Row
from spinrag.warc.record_reader import RECORD_ERRORS, RecordReader
from spinrag.warc.surt import surt

PAGE_ROWS = 1_000
MAX_MOVES = 3  # how often a record may move to a rewritten file while it is being opened


@dataclass(frozen=True, slots=True)
class Capture:
    """One archived response. A revisit has the digest and size of its original's payload."""

    id: int
    url: str
    at: float
    status: int
    media_type: str
    digest: bytes
    size: int
    truncated: str
    credentialed: bool


@dataclass(frozen=True, slots=True)
class CapturedResponse:
    """The headers, which FTP and Gopher lack, and the payload under its Content-Encoding."""

    headers: Headers
    payload: Iterator[bytes]


COLUMNS = """captures.id, captures.url, captures.at, captures.status, media_type, digest,
             captures.size, truncated, captures.credentialed"""
IS_LEFT_OUT = "(reason = 'forgotten' OR (hidden_visit IS NOT NULL AND reason != 'unlinked'))"
"""This SQL condition holds if the user has forgotten a URL or left it out by an option."""
IS_VISIBLE = f"""NOT captures.is_held AND NOT captures.is_removed AND NOT EXISTS (
    SELECT 1 FROM urls LEFT JOIN visits ON visits.id = coalesce(urls.visit, hidden_visit)
    WHERE urls.url = captures.url AND ({IS_LEFT_OUT} OR noarchive))"""
"""This condition also hides the earlier captures of a page that is left out or says noarchive."""
_SELECT_VISIBLE = f"SELECT {COLUMNS} FROM captures WHERE status != 304 AND {IS_VISIBLE}"


def of_url(db: Database, url: str) -> list[Capture]:
    """Return every capture of a URL except 304s, the oldest first, with corrected times."""
    rows = db.rows(f"{_SELECT_VISIBLE} AND key = ? AND url = ?", surt(url), url)
    times = chronology.capture_times(db, url) if rows else {}
    found = (Capture(*row) for row in rows)
    corrected = (replace(capture, at=times.get(capture.id, capture.at)) for capture in found)
    return sorted(corrected, key=lambda capture: (capture.at, capture.id))


def by_id(db: Database, id: int) -> Capture | None:
    return next((Capture(*row) for row in db.rows(f"{_SELECT_VISIBLE} AND id = ?", id)), None)


@contextmanager
def open_capture(db: Database, capture: Capture) -> Iterator[CapturedResponse]:
    """Open a capture, also while `prune` or `forget` moves its record to another file."""
    with ExitStack() as stack:
        places = _locate_records(db, capture)
        for moves_left in range(MAX_MOVES, -1, -1):
            try:
                records = [
                    stack.enter_context(_open_record(db, Warc(*warc), offset, length))
                    for *warc, offset, length in places
                ]
                for revisit in records[:-1]:
                    next(revisit.payload, None)  # it has none, so this only checks its checksum
                break
            except SpinragError:
                tried, places = places, _locate_records(db, capture)
                if places == tried or not moves_left:
                    raise
        yield CapturedResponse(records[0].headers, records[-1].payload)


def _locate_records(db: Database, capture: Capture) -> list[Row]:
    """Return the file and offset of a capture's record and, for a revisit, those of its payload."""
    # It is one statement, so that a rewrite cannot come between the two.
    sql = f"""SELECT original, {files.COLUMNS}, start, length
            FROM captures JOIN warcs ON warcs.id = warc
            WHERE captures.id = ?1 AND digest = ?2
            UNION ALL
            SELECT NULL, {files.COLUMNS}, start, length FROM captures JOIN warcs ON warcs.id = warc
            WHERE digest = ?2 AND original IS NULL
              AND record = (SELECT original FROM captures WHERE id = ?1)"""
    rows = sorted(db.rows(sql, capture.id, capture.digest), key=lambda row: row[0] is None)
    if not rows:
        raise SpinragError(f"this copy of {capture.url} is no longer in the archive")
    if rows[-1][0] is not None:
        raise _damage_error(
            f"the archive is damaged: the payload of a copy of {capture.url} is lost"
        )
    return [row[1:] for row in rows]


def _damage_error(what: str) -> SpinragError:
    return SpinragError(f"{what}. {VERIFY_ADVICE}")


def verify_payload(db: Database, capture: Capture, payload: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the payload, and hold back its last piece until the digest is known to be right."""
    digest, held = sha1(), b""
    for piece in payload:
        if held:
            yield held
        digest.update(held := piece)
    if digest.digest() != capture.digest:
        raise _damage_error(f"the archive is damaged: its copy of {capture.url} has changed")
    yield held


@contextmanager
def _open_record(db: Database, warc: Warc, offset: int, size: int) -> Iterator[CapturedResponse]:
    @contextmanager
    def reporting_damage() -> Iterator[None]:
        try:
            yield
        except RECORD_ERRORS as error:
            raise _damage_error(
                f"{warc.display_path(db)} is damaged at byte {offset:,}: {error}"
            ) from None

    def payload() -> Iterator[bytes]:
        with reporting_damage():
            yield from record.payload()

    with reporting_damage():
        file = warc.open(db)
    with file:
        with reporting_damage():
            record = RecordReader(file, offset, offset + size)
        _, headers = parse_head(record.head.splitlines())
        yield CapturedResponse(headers, payload())


def urls(db: Database) -> Iterator[str]:
    """Yield each URL that has a capture, once."""
    last = ("", "")
    sql = """SELECT DISTINCT key, url FROM captures WHERE key >= ?1 AND (key, url) > (?1, ?2)
             ORDER BY key, url LIMIT ?3"""
    while rows := db.rows(sql, *last, PAGE_ROWS):
        last = rows[-1]
        yield from (url for _, url in rows)


def first_record(db: Database) -> str | None:
    """Return the id of the first record, which identifies the archive, or None without one."""
    saved = settings.get(db, "first_record")  # before any record was removed
    record: str | None = saved or db.value("SELECT record FROM captures ORDER BY id LIMIT 1")
    return record


def is_gone(db: Database, url: str) -> bool:
    """Return whether a URL is gone. An error in FTP or Gopher leaves no capture that says so."""
    return bool(db.value("SELECT state = 'gone' FROM urls WHERE url = ?", url))
