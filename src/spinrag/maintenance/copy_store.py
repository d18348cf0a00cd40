"""Copies a collection from one store into another, row for row."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spinrag.model.errors import SpinragError
from spinrag.store import backup, privacy
from spinrag.store.archive import cdxj, ownership
from spinrag.store.db import schema
from spinrag.store.db.database import Database, Row
from spinrag.store.location import CollectionLocation

BATCH_ROWS = 200  # each may hold a page

_KEPT_BY_TRIGGERS = ("changes", "revisions", "tallies")


@dataclass(frozen=True, slots=True)
class Copied:
    """The result of `copy`."""

    source: str
    target: str
    urls: int
    visits: int
    files: int
    """This counts WARC files. Those in a bucket stay there, and both collections read them."""
    notes: tuple[str, ...]


def copy(source: CollectionLocation, target: CollectionLocation) -> Copied:
    """Copy everything or nothing. The source is kept, and the index is built on first use."""
    with source.open() as old, source.lock("crawl"), target.create() as new:
        if new.rows("SELECT 1 FROM urls LIMIT 1"):
            raise SpinragError(f"{target.name} holds a collection already; choose an empty place")
        with target.lock("crawl"), old.snapshot():
            if is_private := privacy.holds_private_content(old):
                privacy.make_private(target.path)
            names = [name for (name,) in old.rows("SELECT name FROM warcs WHERE state = 'local'")]
            if names:
                _copy_file(source.archive / cdxj.NAME, target.archive, is_private, may_link=False)
            missing = [
                name
                for name in names
                if not _copy_file(source.archive / name, target.archive, is_private)
            ]
            if is_private:  # again, for the archive's files
                privacy.make_private(target.path)
            with new.transaction(is_alone=True):
                counts = dict(_copy_tables(old, new))
                new.reset_sequences()
                ownership.record_copy(new)
            backup.save(new)
            if source.has_vectors() and not target.vectors.exists():
                with source.lock("vectors"), target.lock("vectors"):
                    shutil.copytree(source.vectors, target.vectors)
    notes = [
        f"{source.archive} lacks {len(missing):,} of the archive's files, such as {name}."
        f" Put them in {target.archive}, or the next crawl copies their pages anew"
        for name in missing[:1]
    ]
    if names and target.dsn:
        notes.append(f"The archive stays in its folder, so give -C {target.path} with --database")
    files = len(names) - len(missing)
    return Copied(source.name, target.name, counts["urls"], counts["visits"], files, tuple(notes))


def _copy_tables(old: Database, new: Database) -> Iterator[tuple[str, int]]:
    for table in sorted(schema.tables(), key=lambda table: table in _KEPT_BY_TRIGGERS):
        columns, count = schema.tables()[table], 0
        names = ", ".join(column.name for column in columns)
        new.run(f"DELETE FROM {table}")
        for rows in old.stream(f"SELECT {names} FROM {table}", BATCH_ROWS):
            typed = [_with_booleans(row, columns) for row in rows]
            new.with_values(f"INSERT INTO {table} ({names}) {{values}}", typed)
            count += len(rows)
        yield table, count


def _with_booleans(row: Row, columns: list[schema.Column]) -> Row:
    """Convert the booleans of a row, which SQLite gives as numbers."""
    return tuple(
        bool(value) if column.type == "BOOLEAN" else value
        for value, column in zip(row, columns, strict=True)
    )


def _copy_file(file: Path, folder: Path, is_private: bool, may_link: bool = True) -> bool:
    """Return whether the file is in `folder` now. WARC files never change, so a link will do."""
    target = folder / file.name
    if file.exists() and not (target.exists() and target.stat().st_size >= file.stat().st_size):
        folder.mkdir(0o700 if is_private else 0o777, exist_ok=True)
        if may_link:
            with suppress(OSError):
                os.link(file, target)
                return True
        shutil.copyfile(file, target)
    return target.exists()
