"""The formats of an export, and where they are written."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spinrag.export import chunks, graphml, jsonl, markdown, markdown_files, urls, wacz
from spinrag.export.cursor import entries, reading
from spinrag.export.output import replacing, restrict_stream
from spinrag.export.pages import page_of
from spinrag.export.request import CHUNK_CHARACTERS, ExportRequest
from spinrag.model.errors import UsageError
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.privacy import holds_private_content
from spinrag.system import spreadsheet


class Format(NamedTuple):
    write: Callable[[Database, ExportRequest], Iterator[str] | Iterator[bytes]]
    suffix: str = ""
    """An output file that ends in this asks for the format."""
    takes_all: bool = True
    to_folder: Callable[[Database, ExportRequest, Path], None] | None = None
    takes_since: bool = True
    is_text: bool = True
    has_page_texts: bool = True


FORMATS = {
    "jsonl": Format(jsonl.write),
    "csv": Format(spreadsheet.write, ".csv"),
    "markdown": Format(markdown.write, ".md", takes_all=False, to_folder=markdown_files.write),
    "chunks": Format(chunks.write, takes_all=False),
    "urls": Format(urls.write, has_page_texts=False),
    "graphml": Format(graphml.write, ".graphml", takes_since=False),
    "wacz": Format(wacz.write, ".wacz", takes_since=False, is_text=False, has_page_texts=False),
}

Output = str | os.PathLike[str] | BinaryIO


def export(
    folder: CollectionLocation,
    output: Output,
    name: str | None,
    everything: bool,
    chunk_size: int | None,
    since: str | None,
) -> str:
    """Returns its cursor."""
    target = Path(output).expanduser() if isinstance(output, str | os.PathLike) else output
    name = name or _implied_by(target)
    if (format := FORMATS.get(name)) is None:
        raise UsageError(f"--format wants one of {', '.join(FORMATS)}, not {name!r}")
    if everything and not format.takes_all:
        raise UsageError(f"--all does not go with --format {name}: only indexed pages have text")
    if chunk_size is not None and name != "chunks":
        raise UsageError("--chunk-size goes with --format chunks")
    if since is not None and not format.takes_since:
        raise UsageError(f"--since does not go with --format {name}, which is always whole")
    if isinstance(target, Path) and _is_part_of(folder, target.resolve()):
        raise UsageError(f"{target} is a part of the collection; choose another --output")
    asked = ExportRequest(everything, CHUNK_CHARACTERS if chunk_size is None else chunk_size)
    with folder.open() as db, reading(db, asked, since) as request:
        if format.has_page_texts:
            _require_whole_pages(db, request)
        if (
            format.to_folder
            and isinstance(target, Path)
            and (target.is_dir() or _implied_by(target) != name)
        ):
            format.to_folder(db, request, target)
            return request.cursor
        is_private = holds_private_content(db)
        if is_private and not isinstance(target, Path):
            restrict_stream(target)
        with (
            closing(_encoded(format.write(db, request))) as pieces,
            replacing(target, is_private)
            if isinstance(target, Path)
            else nullcontext(target) as file,
        ):
            if not format.is_text and file.isatty():
                raise UsageError(f"--format {name} is not for a terminal: give --output FILE")
            file.writelines(pieces)
        return request.cursor


def _require_whole_pages(db: Database, request: ExportRequest) -> None:
    """Read every page once before any is written, since a pipe or a folder cannot take it back."""
    for entry in entries(db, request):
        if entry.digest and entry.verdict.state is State.INDEXED:
            page_of(db, entry)


def _implied_by(target: Path | BinaryIO) -> str:
    suffix = target.suffix.lower() if isinstance(target, Path) else ""
    return next((n for n, format in FORMATS.items() if suffix and format.suffix == suffix), "jsonl")


def _encoded(pieces: Iterator[str] | Iterator[bytes]) -> Generator[bytes, None, None]:
    try:
        yield from (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
    finally:
        if isinstance(pieces, Generator):  # while its store is still open
            pieces.close()


def _is_part_of(folder: CollectionLocation, path: Path) -> bool:
    is_store = str(path).startswith(str(folder.store.resolve()))  # or its log
    return is_store or any(
        path.is_relative_to(own.resolve()) for own in (folder.index, folder.archive)
    )
