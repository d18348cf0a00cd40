"""The tantivy index: its fields, and how far it has followed the change log."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import cast

import tantivy

from spinrag.search.analysis import NAMES, WORDS
from spinrag.store.drafts import put_in_place

LAYOUT = 4
"""Raise it when fields or analysis change: an index of another layout is built again."""

KEPT_SEARCHERS = 4  # pages and anchors, of two collections
HEAP_BYTES = 40_000_000
CHECKED_BYTES = 20_000_000  # of one file; summing larger ones would hold up every resume

Scored = list[tuple[float, tantivy.DocAddress]]


def _schema() -> tantivy.Schema:
    """Nothing is stored here that the store has: a hit is the id of a URL.

    Stems rank, and come ready-made, since a field has one analyzer and a page any language. Words,
    as they are spelt and with their positions, serve phrases and prefixes.
    """
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_integer_field("day", fast=True)
    builder.add_bytes_field("sketch", stored=True)
    for name in ("text", "title", "url", "headings", "description", "repeated"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("words", "title_words", "heading_words", "url_words"):
        builder.add_text_field(name, tokenizer_name="words")
    for name in ("names", "label_names"):
        builder.add_text_field(name, tokenizer_name="names", index_option="basic")
    builder.add_text_field("tags", tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("name", tokenizer_name="raw", index_option="basic")
    return builder.build()


SCHEMA = _schema()


def open_index(path: Path, create: bool = False) -> tantivy.Index:
    index = tantivy.Index(SCHEMA, str(path)) if create else tantivy.Index.open(str(path))
    index.register_tokenizer("words", WORDS)
    index.register_tokenizer("names", NAMES)
    index.config_reader("manual")
    return index


def searcher_of(path: Path) -> tantivy.Searcher:
    """The same one for as long as no file changes: a new one has to map its pages again."""
    files = set()
    for file in os.scandir(path):
        with suppress(FileNotFoundError):  # merged away this moment
            if not file.name.startswith(".") and (facts := file.stat()):
                files.add((file.name, facts.st_size, facts.st_mtime_ns))
    return _searcher(path, frozenset(files))


@lru_cache(maxsize=KEPT_SEARCHERS)
def _searcher(path: Path, files: object) -> tantivy.Searcher:
    if os.access(path, os.W_OK):
        return open_index(path).searcher()
    from tempfile import TemporaryDirectory  # slow to load, and seldom needed

    with TemporaryDirectory() as stand_in:  # even to read, tantivy writes to a lock file
        for file in path.glob("[!.]*"):
            Path(stand_in, file.name).symlink_to(file)
        return open_index(Path(stand_in)).searcher()


def close_searchers() -> None:
    """Windows cannot delete a file that is mapped."""
    _searcher.cache_clear()


def clear(path: Path) -> None:
    """Leave a folder without an index. Windows keeps the segments that another process maps."""
    close_searchers()
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(exist_ok=True)
    for name in ("meta.json", "anchors/meta.json", "standings"):  # without these, they are inert
        (path / name).unlink(missing_ok=True)


def ids_of(searcher: tantivy.Searcher, hits: Scored) -> list[int]:
    return cast(list[int], searcher.fast_field_values("id", [address for _, address in hits]))


class DamagedIndexError(Exception):
    pass


@contextmanager
def damage_detected() -> Iterator[None]:
    """tantivy reports a bad file as a ValueError, or panics, which is not even an Exception."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, ValueError | OSError) or type(error).__name__ == "PanicException":
            raise DamagedIndexError(str(error)) from error
        raise


def is_sound(path: Path) -> bool:
    """Whether every file is there, and has the checksum that tantivy put in its footer."""
    try:
        with damage_detected():
            open_index(path).searcher()
            segments = json.loads((path / "meta.json").read_bytes())["segments"]
            names = (segment["segment_id"].replace("-", "") for segment in segments)
            return all(_is_whole(file) for name in names for file in _files(path, name))
    except DamagedIndexError:
        return False


def _files(path: Path, segment: str) -> set[Path]:
    parts = ("fast", "fieldnorm", "idx", "pos", "store", "term")
    return {*(path / f"{segment}.{part}" for part in parts), *path.glob(f"{segment}.*.del")}


def _is_whole(path: Path) -> bool:
    if path.stat().st_size > CHECKED_BYTES:
        return True
    data = path.read_bytes()  # body, footer in JSON, the footer's length, a magic number
    footer = -8 - int.from_bytes(data[-8:-4], "little")
    return bool(json.loads(data[footer:-8])["crc"] == zlib.crc32(memoryview(data)[:footer]))


@dataclass(frozen=True, slots=True)
class Cursor:
    """The last change that the index holds. It is written after the commit, so it never leads."""

    path: Path
    store: str
    """The identity of the store that it follows."""

    def read(self) -> int | None:
        """None if there is no index that this release can use."""
        try:
            layout, store, sequence = json.loads(self._file.read_bytes())
        except (OSError, ValueError, TypeError):
            return None
        is_ours = (layout, store) == (LAYOUT, self.store)
        return sequence if is_ours and isinstance(sequence, int) else None

    def write(self, sequence: int) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_bytes(json.dumps([LAYOUT, self.store, sequence]).encode())
        put_in_place(draft, self._file)

    @property
    def _file(self) -> Path:
        return self.path / "cursor.json"
