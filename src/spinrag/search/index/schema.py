"""The tantivy index: its fields, its files, and how far it has followed the change log."""

import errno
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import tantivy

from spinrag.model.errors import SpinragError
from spinrag.search.analysis.analyzers import NAMES, WORDS
from spinrag.system.atomic_file import atomic_replace

LAYOUT = 4
"""Raise it when fields or analysis change: an index of another layout is built again."""

HEAP_BYTES = 40_000_000

# These three files are tantivy's: the last commit, the files that it may delete, and a lock.
META, MANAGED, META_LOCK = "meta.json", ".managed.json", ".tantivy-meta.lock"
CURSOR, STANDINGS, ANCHORS = "cursor.json", "standings", "anchors"

_SEGMENT_PARTS = ("fast", "fieldnorm", "idx", "pos", "store", "term")
_NOT_DAMAGE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EMFILE, errno.ENFILE, errno.ENOMEM)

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


def segment_files(meta: bytes) -> list[str]:
    """Return the names of the files that a commit consists of, given its meta.json."""
    names = []
    try:
        for segment in json.loads(meta)["segments"]:
            stem = segment["segment_id"].replace("-", "")
            names += [f"{stem}.{part}" for part in _SEGMENT_PARTS]
            if deletes := segment["deletes"]:
                names.append(f"{stem}.{deletes['opstamp']}.del")
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{META} is garbled") from error
    return names


def ids_of(searcher: tantivy.Searcher, hits: Scored) -> list[int]:
    return cast(list[int], searcher.fast_field_values("id", [address for _, address in hits]))


class DamagedIndexError(Exception):
    pass


class IndexUnavailableError(SpinragError):
    """The index cannot be used now, or not by this account."""


def no_access(error: OSError) -> IndexUnavailableError:
    """Explain an error of the system that says nothing about the state of the index."""
    remedy = ""
    if isinstance(error, PermissionError):
        remedy = ". Give this account access to it, or run the command as the collection's owner"
    file = error.filename or "a file"
    return IndexUnavailableError(f"cannot use {file} of the search index: {error.strerror}{remedy}")


@contextmanager
def damage_detected() -> Iterator[None]:
    """tantivy reports a bad file as a ValueError, or panics, which is not even an Exception."""
    try:
        yield
    except SpinragError:  # a UsageError is a ValueError too
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in _NOT_DAMAGE:
            raise no_access(error) from error
        if isinstance(error, ValueError | OSError) or type(error).__name__ == "PanicException":
            raise DamagedIndexError(str(error)) from error
        raise


@dataclass(frozen=True, slots=True)
class IndexCheckpoint:
    """The last change that the index holds. It is written after the commit, so it never leads."""

    path: Path
    store: str
    """The identity of the store that it follows."""

    def read(self) -> int | None:
        """Return None if there is no index that this release can use."""
        match self._content():
            case [layout, self.store, int(sequence), *_] if layout == LAYOUT:
                return sequence
        return None

    def last_forget(self) -> str:
        """Return the id of the latest `forget` that had run when the index was built, or ""."""
        match self._content():
            case [_, _, _, str(id)]:
                return id
        return ""

    def is_of_another_layout(self) -> bool:
        match self._content():
            case [int(layout), *_]:
                return layout != LAYOUT
        return False

    def write(self, sequence: int, last_forget: str = "") -> None:
        draft = self.path / "cursor.new"
        draft.write_bytes(json.dumps([LAYOUT, self.store, sequence, last_forget]).encode())
        atomic_replace(draft, self.path / CURSOR)

    def _content(self) -> object:
        try:
            with damage_detected():
                return json.loads((self.path / CURSOR).read_bytes())
        except DamagedIndexError:
            return None
