"""Finding copies in the archive, and reading them."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from gzip import GzipFile
from hashlib import sha1
from itertools import takewhile
from typing import BinaryIO
from zlib import error as ZlibError

from spinrag.fetch.http.head import parse_head
from spinrag.model.errors import VERIFY_ADVICE, SpinragError
from spinrag.model.network.response import Headers
from spinrag.store import settings
from spinrag.store.archive import chronology, files
from spinrag.store.db.database import Database, Row
from spinrag.warc.surt import surt
from spinrag.warc.write import PIECE_BYTES

PAGE_ROWS = 1_000
MAX_MOVES = 3  # how often a record may move to a rewritten file while it is being opened


@dataclass(frozen=True, slots=True)
class Capture:
    """One answer for a URL. A revisit has the digest and size of the payload that it stands for."""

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
    headers: Headers
    """Empty for FTP and Gopher."""
    payload: Iterator[bytes]
    """In pieces, and still under its Content-Encoding."""


_COLUMNS = """captures.id, captures.url, captures.at, captures.status, media_type, digest,
              captures.size, truncated, captures.credentialed"""
LEFT_OUT = "(reason = 'forgotten' OR (hidden_visit IS NOT NULL AND reason != 'unlinked'))"
"""Whether the user has forgotten a URL, or has left it out by an option."""
SHOWN = f"""NOT captures.is_held AND NOT captures.is_removed AND NOT EXISTS (
    SELECT 1 FROM urls LEFT JOIN visits ON visits.id = coalesce(urls.visit, hidden_visit)
    WHERE urls.url = captures.url AND ({LEFT_OUT} OR noarchive))"""
"""A page that is left out, or has come to forbid copies, takes its earlier ones out of view."""
_ANSWERS = f"SELECT {_COLUMNS} FROM captures WHERE status != 304 AND {SHOWN}"


def of_url(db: Database, url: str) -> list[Capture]:
    """Return every answer but "not modified", the oldest first, with corrected times."""
    rows = db.rows(f"{_ANSWERS} AND key = ? AND url = ?", surt(url), url)
    times = chronology.capture_times(db, url) if rows else {}
    found = (Capture(*row) for row in rows)
    corrected = (replace(capture, at=times.get(capture.id, capture.at)) for capture in found)
    return sorted(corrected, key=lambda capture: (capture.at, capture.id))


def by_id(db: Database, id: int) -> Capture | None:
    return next((Capture(*row) for row in db.rows(f"{_ANSWERS} AND id = ?", id)), None)


@contextmanager
def opened(db: Database, capture: Capture) -> Iterator[CapturedResponse]:
    """Open a capture, also while `prune` or `forget` moves its record to another file."""
    with ExitStack() as stack:
        places = _places(db, capture)
        for moves_left in range(MAX_MOVES, -1, -1):
            try:
                copies = [
                    stack.enter_context(_record(db, files.Warc(*warc), offset, length))
                    for *warc, offset, length in places
                ]
                for revisit in copies[:-1]:
                    next(revisit.payload, None)  # it has none, so this only checks its checksum
                break
            except SpinragError:
                tried, places = places, _places(db, capture)
                if places == tried or not moves_left:
                    raise
        yield CapturedResponse(copies[0].headers, copies[-1].payload)


def _places(db: Database, capture: Capture) -> list[Row]:
    """Return the file and offset of a capture's record and, for a revisit, those of its payload."""
    rows = db.rows(  # one statement, so that a rewrite cannot come between the two
        f"""SELECT original, {files.COLUMNS}, start, length
            FROM captures JOIN warcs ON warcs.id = warc
            WHERE captures.id = ?1 AND digest = ?2
            UNION ALL
            SELECT NULL, {files.COLUMNS}, start, length FROM captures JOIN warcs ON warcs.id = warc
            WHERE digest = ?2 AND original IS NULL
              AND record = (SELECT original FROM captures WHERE id = ?1)""",
        *(capture.id, capture.digest),
    )
    rows.sort(key=lambda row: row[0] is None)
    if not rows:
        raise SpinragError(f"this copy of {capture.url} is no longer in the archive")
    if rows[-1][0] is not None:
        raise _damaged(f"the archive is damaged: the payload of a copy of {capture.url} is lost")
    return [row[1:] for row in rows]


def _damaged(what: str) -> SpinragError:
    return SpinragError(f"{what}. {VERIFY_ADVICE}")


def checked(db: Database, capture: Capture, payload: Iterator[bytes]) -> Iterator[bytes]:
    """The last piece is held back until the whole is known to be sound."""
    digest, held = sha1(), b""
    for piece in payload:
        if held:
            yield held
        digest.update(held := piece)
    if digest.digest() != capture.digest:
        raise _damaged(f"the archive is damaged: its copy of {capture.url} has changed")
    yield held


class _Limited(io.RawIOBase):
    """The next `left` bytes of a file. A reader of one record must not run into the next."""

    def __init__(self, file: BinaryIO, left: int) -> None:
        self._file, self._left = file, left

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self._left if size < 0 else min(size, self._left))
        self._left -= len(data)
        return data


@contextmanager
def _record(db: Database, warc: files.Warc, offset: int, length: int) -> Iterator[CapturedResponse]:
    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, ValueError, ZlibError) as error:
            raise _damaged(f"{warc.place(db)} is damaged at byte {offset:,}: {error}") from None

    def head() -> list[bytes]:
        return list(takewhile(bytes.strip, stream))

    def payload(left: int) -> Iterator[bytes]:
        with explained():
            while left > 0 and (piece := stream.read(min(left, PIECE_BYTES))):
                left -= len(piece)
                yield piece
            stream.read(PIECE_BYTES)  # gzip compares its checksum when it reaches the end

    with explained():
        file = warc.open(db)
    with file, GzipFile(fileobj=_Limited(file, length), mode="rb") as stream:
        with explained():
            file.seek(offset)
            _, fields = parse_head(head())
            end = stream.tell() + int(fields.get("content-length"))
            _, headers = parse_head(head() if fields.media_type == "application/http" else [])
        yield CapturedResponse(headers, payload(end - stream.tell()))


def urls(db: Database) -> Iterator[str]:
    """Each URL that has a capture, once."""
    last = ("", "")
    while rows := db.rows(
        """SELECT DISTINCT key, url FROM captures WHERE key >= ?1 AND (key, url) > (?1, ?2)
           ORDER BY key, url LIMIT ?3""",
        *(*last, PAGE_ROWS),
    ):
        last = rows[-1]
        yield from (url for _, url in rows)


def first_record(db: Database) -> str | None:
    """Its id tells this archive from any other. None if there is no archive."""
    saved = settings.get(db, "first_record")  # before any record was removed
    record: str | None = saved or db.value("SELECT record FROM captures ORDER BY id LIMIT 1")
    return record


def is_gone(db: Database, url: str) -> bool:
    """For FTP and Gopher, whose errors leave no capture."""
    return bool(db.value("SELECT state = 'gone' FROM urls WHERE url = ?", url))
