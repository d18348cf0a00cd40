"""The tantivy index: its fields, and how far it has followed the change log."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import tantivy

LAYOUT = 1
"""Raise it when fields or analysis change: an index of another layout is built again."""

FIELD_WEIGHTS = {"text": 1.0, "title": 0.5, "url": 0.5, "description": 0.3, "headings": 0.3}
MAX_WORD_BYTES = 80
CHECKED_BYTES = 20_000_000  # of one file; summing larger ones would hold up every resume

ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.remove_long(MAX_WORD_BYTES))
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.ascii_fold())
    .build()
)


def _schema() -> tantivy.Schema:
    """Nothing is stored here that the store has: a hit is the id of a URL."""
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    for name in FIELD_WEIGHTS:
        builder.add_text_field(name, tokenizer_name="words")
    return builder.build()


SCHEMA = _schema()


def open_index(path: Path, create: bool = False) -> tantivy.Index:
    index = tantivy.Index(SCHEMA, str(path)) if create else tantivy.Index.open(str(path))
    index.register_tokenizer("words", ANALYZER)
    index.config_reader("manual")
    return index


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

    def read(self) -> int | None:
        """None if there is no index that this release can use."""
        try:
            layout, sequence = json.loads(self._file.read_bytes())
        except (OSError, ValueError, TypeError):
            return None
        return sequence if layout == LAYOUT and isinstance(sequence, int) else None

    def write(self, sequence: int) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps([LAYOUT, sequence]))
        draft.replace(self._file)

    @property
    def _file(self) -> Path:
        return self.path / "cursor.json"
