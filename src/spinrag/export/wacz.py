"""Export the archive as one WACZ 1.1.1 file, which ReplayWeb.page and pywb can open."""

import io
import json
import time
from collections.abc import Generator, Iterable, Iterator
from hashlib import sha256
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from spinrag.export.request import ExportRequest
from spinrag.maintenance.verify.archive_check import stored_files
from spinrag.maintenance.verify.preconditions import require_intact_files, require_intact_tables
from spinrag.model.errors import VERIFY_ADVICE, SpinragError
from spinrag.model.version import VERSION
from spinrag.store.archive import cdxj, removal
from spinrag.store.archive.files import Warc
from spinrag.store.archive.pages import list_archived_pages
from spinrag.store.db.database import Database
from spinrag.warc.write import PIECE_BYTES, date


class _StreamBuffer(io.RawIOBase):
    """Collects what ZipFile writes. It cannot seek, so ZipFile never patches bytes already sent."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def write(self, data: Any, /) -> int:
        self.pending += data
        return len(data)

    def take(self) -> bytes:
        data, self.pending = bytes(self.pending), bytearray()
        return data


def write(db: Database, request: ExportRequest) -> Iterator[bytes]:
    """Check every record, then pack the archive as it was committed when the export began."""
    require_intact_tables(db, "warcs", "captures")
    removal.check_finished(db)
    extent = cdxj.extent(db)
    if not extent.files:
        raise SpinragError(
            "this collection has no archive to export: `spinrag crawl --archive` makes one"
        )
    require_intact_files(db, stored_files(db))
    return _write_package(db, extent)


def _write_package(db: Database, extent: cdxj.CdxjExtent) -> Iterator[bytes]:
    parts = {f"archive/{warc.name}": _read_committed(db, warc) for warc in extent.files}
    parts["indexes/index.cdx"] = cdxj.lines(db, extent.last_capture)
    parts["pages/pages.jsonl"] = _page_list(db, extent.last_capture)
    buffer, resources = _StreamBuffer(), []
    with ZipFile(buffer, "w") as package:
        for path, pieces in parts.items():
            resources.append((yield from _add_member(package, buffer, path, pieces)))
        about = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": db.folder.name,
            "created": date(time.time()),
            "software": f"spinrag {VERSION}",
            "resources": resources,
        }
        manifest = yield from _add_member(package, buffer, "datapackage.json", [_json_line(about)])
        digest = {"path": manifest["path"], "hash": manifest["hash"]}
        yield from _add_member(package, buffer, "datapackage-digest.json", [_json_line(digest)])
    yield buffer.take()


def _add_member(
    package: ZipFile, buffer: _StreamBuffer, path: str, pieces: Iterable[bytes]
) -> Generator[bytes, None, dict[str, object]]:
    """Stream one file into the package, and return its entry for datapackage.json."""
    entry, digest = ZipInfo(path, time.localtime()[:6]), sha256()
    entry.compress_type = ZIP_STORED if path.endswith(".gz") else ZIP_DEFLATED  # for range requests
    entry.external_attr = 0o644 << 16
    with package.open(entry, "w", force_zip64=True) as member:
        for piece in pieces:
            member.write(piece)
            digest.update(piece)
            if len(buffer.pending) >= PIECE_BYTES:
                yield buffer.take()
    name, hash = path.rpartition("/")[2], f"sha256:{digest.hexdigest()}"
    return {"name": name, "path": path, "hash": hash, "bytes": entry.file_size}


def _read_committed(db: Database, warc: Warc) -> Iterator[bytes]:
    with warc.open(db) as file:
        while left := warc.size - file.tell():
            if not (piece := file.read(min(left, PIECE_BYTES))):
                raise SpinragError(
                    f"{warc.display_path(db)} is damaged: it should have {warc.size:,} bytes,"
                    f" and has fewer. {VERIFY_ADVICE}"
                )
            yield piece


def _page_list(db: Database, last_capture: int) -> Iterator[bytes]:
    yield _json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
    for record, url, at, title in list_archived_pages(db, last_capture):
        id = record.strip("<>").removeprefix("urn:uuid:")
        yield _json_line({"id": id, "url": url, "ts": date(at), "title": title or url})


def _json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
