"""Restores lost rows of the tables warcs and captures from the WARC files."""

import re
from datetime import datetime

from spinrag.maintenance.verify import archive_check
from spinrag.maintenance.verify.salvage import Salvage
from spinrag.model.text import one_line
from spinrag.store import settings
from spinrag.store.archive.files import Warc
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder
from spinrag.store.privacy import holds_private_content
from spinrag.warc.scan import ScannedRecord, read_record
from spinrag.warc.surt import surt
from spinrag.warc.write import parse_digest

_OUR_FILE = re.compile(r"spinrag-\d{14}-(\d+)(?:-[0-9a-f]+)*\.warc\.gz")
_IS_KNOWN = """SELECT 1 FROM warcs WHERE id = ?1 OR name = ?2
               UNION ALL SELECT 1 FROM obsolete_warcs WHERE name = ?2"""
_UNKNOWN_WORKER = -1  # the writer of a restored file, since 0 would mean an import


def restore_files(db: Database, salvage: Salvage | None) -> None:
    """Register the files again whose rows are lost. A file's name holds its id."""
    if salvage and "warcs" not in salvage.incomplete and db.rows("SELECT 1 FROM warcs LIMIT 1"):
        return
    ids = {
        path.name: int(found[1])
        for path in sorted(archive_folder(db).glob("*.warc.gz"))
        if (found := _OUR_FILE.fullmatch(path.name))
    }
    if salvage:  # its index also names the files in a bucket, and takes precedence
        indexed: dict[str, int] = dict(salvage.index_entries("sqlite_autoindex_warcs_1", str, int))
        ids = indexed | {name: id for name, id in ids.items() if name not in indexed}
    bucket = settings.load_options(db).bucket or ""
    for name, id in ids.items():
        is_used = salvage or db.rows("SELECT 1 FROM captures WHERE warc = ? LIMIT 1", id)
        if not is_used or db.rows(_IS_KNOWN, id, name):
            continue
        if bucket and not (archive_folder(db) / name).exists():
            warc = Warc(id, name, 0, bucket, "uploaded")
        else:
            warc = Warc(id, name, 0, "", "local")
        if size := warc.actual_size(db):
            sql = f"INSERT INTO warcs ({', '.join(Warc._fields)}, writer) VALUES (?, ?, ?, ?, ?, ?)"
            db.run(sql, *warc._replace(size=size), _UNKNOWN_WORKER)


def restore_captures(db: Database, warc: Warc) -> None:
    """Add a capture for each intact record of a file that has none."""
    if (actual_size := warc.actual_size(db)) is None:
        return
    is_private = holds_private_content(db)
    previous = 0
    missing: list[tuple[int, int]] = []  # where each starts, and the id of the capture before it
    with warc._replace(size=actual_size).open(db) as file:
        for match in archive_check.match_records(db, warc, file):
            if match.capture:
                previous = match.capture.id
            elif match.is_unlisted:
                missing.append((match.found.start, previous))
        previous = 0
        for start, before in missing:
            if record := read_record(file, start, warc.size):
                previous = _add_capture(db, warc.id, record, max(before, previous), is_private)


def _add_capture(
    db: Database, warc: int, record: ScannedRecord, after: int, is_private: bool
) -> int:
    """Add the capture under the first free id above `after`, and return that id.

    Ids say in which order the captures of a URL were made, so a new highest one would not do.
    """
    fields = record.fields
    url = fields.get("warc-target-uri")
    at = datetime.fromisoformat(fields.get("warc-date")).timestamp()
    key, original = surt(url), fields.get("warc-refers-to") or None
    sql = "SELECT max(id) FROM captures WHERE key = ? AND url = ? AND at < ?"
    id = _free_id(db, max(after, db.value(sql, key, url, at) or 0))
    digest, size = parse_digest(fields.get("warc-payload-digest")), record.payload_size
    if original:
        sql = "SELECT max(size) FROM captures WHERE digest = ? AND original IS NULL"
        size = db.value(sql, digest) or 0
    is_resource = fields.get("warc-type") == "resource" or not url.startswith("http")
    media_type = fields.media_type if is_resource else one_line(record.headers.media_type, 100)
    status = record.status or (200 if is_resource else 304)
    sql = "SELECT DISTINCT credentialed FROM visits WHERE url = (SELECT id FROM urls WHERE url = ?)"
    logins = db.rows(sql, url)
    credentialed = any(one for (one,) in logins) if logins else is_private
    # The capture is held back if its URL has a pending answer, and no accepted visit came later.
    sql = """SELECT 1 FROM pending JOIN urls ON urls.id = pending.url
             LEFT JOIN checks ON checks.url = urls.id
             JOIN visits ON visits.id = {greatest}(urls.visit, coalesce(checks.visit, 0))
             WHERE urls.url = ? AND visits.at < ?"""
    is_held = bool(db.rows(sql, url, at))
    response = (key, url, at, status, media_type, digest, size, fields.get("warc-truncated"))
    place = (fields.get("warc-record-id"), original, warc, record.start, record.length)
    sql = """INSERT INTO captures (id, key, url, at, status, media_type, digest, size, truncated,
                                   credentialed, record, original, warc, start, length, is_held)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    db.run(sql, id, *response, credentialed, *place, is_held)
    return id


def _free_id(db: Database, after: int) -> int:
    if not db.rows("SELECT 1 FROM captures WHERE id = ?", after + 1):
        return after + 1
    sql = """SELECT id + 1 FROM captures WHERE id > ? AND NOT EXISTS (
                 SELECT 1 FROM captures AS next WHERE next.id = captures.id + 1)
             ORDER BY id LIMIT 1"""
    return int(db.value(sql, after))
