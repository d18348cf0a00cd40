"""The tantivy index: its fields, and how far it has followed the change log."""

import json
from dataclasses import dataclass
from pathlib import Path

import tantivy

LAYOUT = 1
"""Raise it when fields or analysis change: an index of another layout is built again."""

FIELD_WEIGHTS = {"text": 1.0, "title": 0.5, "url": 0.5, "description": 0.3, "headings": 0.3}
MAX_WORD_BYTES = 80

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
