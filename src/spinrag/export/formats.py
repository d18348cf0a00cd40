"""Lists the formats of an export, and writes one to its output."""

import json
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spinrag.export import csv_rows, graphml, llms, markdown, markdown_files, wacz
from spinrag.export.chunks import chunks
from spinrag.export.cursor import open_snapshot, selected_urls
from spinrag.export.output import open_output
from spinrag.export.output_names import DEFAULT_FORMAT, choose_format, format_named_by
from spinrag.export.pages import PageLoader
from spinrag.export.record import records
from spinrag.export.request import CHUNK_CHARACTERS, ExportRequest
from spinrag.model.errors import UsageError
from spinrag.model.records import fields_of
from spinrag.model.text import printable
from spinrag.model.url_list import line_for
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.privacy import holds_private_content


class ExportFormat(NamedTuple):
    """Says how one format is written, and which options go with it."""

    write: Callable[[Database, ExportRequest], Iterator[str] | Iterator[bytes]]
    takes_all: bool = True
    """Whether --all goes with the format."""
    to_folder: Callable[[Database, ExportRequest, Path], None] | None = None
    """This writes a file for each page, if the format can do that."""
    takes_since: bool = True
    is_text: bool = True
    has_page_texts: bool = True
    """If true, the stored pages are checked for damage before anything is written."""


def _json_line(record: object) -> str:
    """Encode a record in ASCII, which is safe in any terminal and has no Unicode line breaks."""
    return json.dumps(fields_of(record)).replace("\x7f", "\\u007f") + "\n"


def _url_lines(db: Database, request: ExportRequest) -> Iterator[str]:
    return (printable(line_for(entry.url)) + "\n" for entry in selected_urls(db, request))


FORMATS = {
    "jsonl": ExportFormat(lambda db, request: map(_json_line, records(db, request))),
    "csv": ExportFormat(csv_rows.write),
    "markdown": ExportFormat(markdown.write, takes_all=False, to_folder=markdown_files.write),
    "chunks": ExportFormat(
        lambda db, request: map(_json_line, chunks(db, request)), takes_all=False
    ),
    "llms-txt": ExportFormat(llms.write_index, takes_all=False, takes_since=False),
    "llms-full": ExportFormat(llms.write_full, takes_all=False, takes_since=False),
    "urls": ExportFormat(_url_lines, has_page_texts=False),
    "graphml": ExportFormat(graphml.write, takes_since=False),
    "wacz": ExportFormat(wacz.write, takes_since=False, is_text=False, has_page_texts=False),
}

Output = str | os.PathLike[str] | BinaryIO


def export(
    location: CollectionLocation,
    output: Output,
    name: str | None,
    everything: bool,
    chunk_size: int | None,
    since: str | None,
) -> str:
    """Write the collection to `output` in the format `name`, and return the export's cursor."""
    target = Path(output).expanduser() if isinstance(output, str | os.PathLike) else output
    if name and name not in FORMATS:
        raise UsageError(f"--format wants one of {', '.join(FORMATS)}, not {name!r}")
    if isinstance(target, Path) and _is_in_collection(location, target.resolve()):
        raise UsageError(f"{target} is a part of the collection; choose another --output")
    name = choose_format(target, name) if isinstance(target, Path) else name or DEFAULT_FORMAT
    format = FORMATS[name]
    if everything and not format.takes_all:
        raise UsageError(f"--all does not go with --format {name}: only indexed pages have text")
    if chunk_size is not None and name != "chunks":
        raise UsageError("--chunk-size goes with --format chunks")
    if since is not None and not format.takes_since:
        raise UsageError(
            f"--since does not go with --format {name}, which always exports everything"
        )
    wanted = ExportRequest(everything, CHUNK_CHARACTERS if chunk_size is None else chunk_size)
    with location.open() as db, open_snapshot(db, wanted, since) as request:
        if format.has_page_texts:
            _check_pages_readable(db, request)
        if format.to_folder and isinstance(target, Path):
            if target.is_dir() or format_named_by(target) != name:
                format.to_folder(db, request, target)
                return request.cursor
        with (
            closing(_encode(format.write(db, request))) as pieces,
            open_output(target, holds_private_content(db)) as file,
        ):
            if not format.is_text and file.isatty():
                raise UsageError(f"--format {name} is not for a terminal: give --output FILE")
            file.writelines(pieces)
        return request.cursor


def _check_pages_readable(db: Database, request: ExportRequest) -> None:
    """Read every page before any is written, because a partial export cannot be taken back."""
    loader = PageLoader(db)
    for entry in selected_urls(db, request):
        if entry.digest and entry.verdict.state is State.INDEXED:
            loader.load(entry)


def _encode(pieces: Iterator[str] | Iterator[bytes]) -> Generator[bytes, None, None]:
    try:
        yield from (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
    finally:
        if isinstance(pieces, Generator):  # it must be closed while the store is open
            pieces.close()


def _is_in_collection(location: CollectionLocation, path: Path) -> bool:
    is_store = str(path).startswith(str(location.store.resolve()))  # or its log
    folders = (location.index, location.archive, *[location.vectors] * location.has_vectors())
    return is_store or any(path.is_relative_to(own.resolve()) for own in folders)
