"""Copies every intact row from a damaged SQLite file into a new store."""

import re
from collections.abc import Iterator
from itertools import islice

from spinrag.maintenance.verify.rows import allowed_types, is_intact
from spinrag.maintenance.verify.sqlite_file import TABLE_LEAF, BtreePage, Cell, SqliteFile
from spinrag.store.db import migrations, schema
from spinrag.store.db.database import Row
from spinrag.store.db.sqlite.connection import Sqlite

LOGS = ("changes", "revisions")
"""Triggers write to these as URLs are inserted, so they are copied last."""
_NOT_COPIED = {"backlinks", "blocks", "tallies", "workers"}  # all of these are made again

# These tables have the same types, so the form of the first value tells them apart.
_KEYS = {
    "settings": r"(?!\w+://|spinrag-).*",
    "template_edits": r"\w+://.*",
    "obsolete_warcs": r"spinrag-.*",
}
_SCHEMA_WIDTH = 5  # type, name, table, root page and SQL


class Salvage:
    """Copies the intact rows of `file` into the store `new`, and notes which tables lost any."""

    def __init__(self, file: SqliteFile, new: Sqlite) -> None:
        self._file, self._new = file, new
        self._free = set(file.free_pages())
        self._roots = self._find_roots()
        self._is_reached = bytearray(file.page_count + 1)
        self._defaults = {table: self._defaults_of(table) for table in schema.tables()}
        self._is_format_1 = file.user_version == 1 or "findings_of_content" in self._roots
        if self._is_format_1:
            self._roots["extension_state"] = self._roots.pop("strategies", 0)  # its name then
        self.incomplete: set[str] = set()
        """These tables and indexes could not be read completely."""

    def copy_rows(self) -> None:
        """Fill the new store. Call it inside a transaction of that store."""
        for table in schema.tables():
            if table not in (*_NOT_COPIED, *LOGS):
                self._insert(table, self._reachable_cells(table))
        self._copy_unreachable_rows()
        for table in LOGS:
            self._new.run(f"DELETE FROM {table}")
            self._insert(table, self._reachable_cells(table))
        self._continue_sequences()
        if self._is_format_1:
            self._upgrade_rows()

    def index_entries(self, name: str, *types: type) -> Iterator[Row]:
        """Yield the entries of an index that have these types. The last value is the rowid."""
        for cell in self._reachable_cells(name):
            if tuple(map(type, cell.values)) == types:
                yield cell.values
            else:
                self.incomplete.add(name)

    def _find_roots(self) -> dict[str, int]:
        """Return the root page of each table and index that the schema still names."""
        pages = [page for _, page in self._file.tree(1)]
        leaves = iter(pages) if all(pages) else (page for _, page in self._leaves_in_use())
        roots = {}
        for page in leaves:
            for cell in self._file.cells(page) if page else ():
                match cell and cell.values:
                    case ("table" | "index", str(name), str(), int(root), _):
                        roots[name] = root
                    case tuple(values) if len(values) != _SCHEMA_WIDTH:
                        break  # this page belongs to some other table
        return roots

    def _leaves_in_use(self) -> Iterator[tuple[int, BtreePage]]:
        for number in range(1, self._file.page_count + 1):
            page = None if number in self._free else self._file.page(number)
            if page and page.type == TABLE_LEAF:
                yield number, page

    def _reachable_cells(self, name: str) -> Iterator[Cell]:
        for number, page in self._file.tree(self._roots.get(name, 0)):
            for cell in self._file.cells(page) if page else [None]:
                if cell:
                    yield cell
                else:
                    self.incomplete.add(name)
            if page:
                self._is_reached[number] = True

    def _copy_unreachable_rows(self) -> None:
        """Copy the rows that lie below a damaged page. Their values tell their table.

        A page that was freed can hold an older version of a row, so no row is replaced.
        """
        tables = [table for table in schema.tables() if table in self.incomplete]
        if not tables:
            return
        for name in {"sqlite_sequence", *LOGS, *_NOT_COPIED} & self._roots.keys():
            for number, page in self._file.tree(self._roots[name]):
                if page:
                    self._is_reached[number] = True
        for number, page in self._leaves_in_use():
            if not self._is_reached[number]:
                cells = [cell for cell in self._file.cells(page) if cell]
                fitting = (t for t in tables if cells and all(self._fits(t, c) for c in cells))
                if table := next(fitting, None):
                    self._insert(table, iter(cells))

    def _fits(self, table: str, cell: Cell) -> bool:
        columns, first = schema.tables()[table], cell.values[0]
        if columns[0].is_counter != (first is None) or not (row := self._row(table, cell)):
            return False
        if table in _KEYS and not re.fullmatch(_KEYS[table], str(first)):
            return False
        return all(type(v) in allowed_types(c) for c, v in zip(columns, row, strict=True))

    def _defaults_of(self, table: str) -> Row:
        defaults = self._new.rows("SELECT dflt_value FROM pragma_table_info(?)", table)
        return self._new.rows(f"SELECT {', '.join(sql or 'NULL' for (sql,) in defaults)}")[0]

    def _row(self, table: str, cell: Cell) -> Row | None:
        """Return all columns of a row. A record lacks those that an upgrade added later."""
        defaults, values = self._defaults[table], cell.values
        if len(values) > len(defaults):
            return None
        if schema.tables()[table][0].is_counter:
            values = (cell.rowid, *values[1:])
        return (*values, *defaults[len(values) :])

    def _insert(self, table: str, cells: Iterator[Cell]) -> None:
        columns = schema.tables()[table]
        names = ", ".join(column.name for column in columns)
        while batch := list(islice(cells, 1 if table == "contents" else 256)):
            rows = (self._row(table, cell) for cell in batch)
            intact = [row for row in rows if row and is_intact(table, columns, row)]
            if len(intact) < len(batch):
                self.incomplete.add(table)
            self._new.with_values(
                f"INSERT INTO {table} ({names}) {{values}} ON CONFLICT DO NOTHING", intact
            )

    def _continue_sequences(self) -> None:
        """Indexes and exports remember their place in a log, so no number may be used again."""
        for name, last in self.index_entries("sqlite_sequence", str, int):
            sql = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"
            if not self._new.count_changed(sql, last, name):
                self._new.run("INSERT INTO sqlite_sequence VALUES (?, ?)", name, last)

    def _upgrade_rows(self) -> None:
        """Do what an upgrade does to the rows. The new store has the current tables already."""
        self._new.run("UPDATE checks SET unlinked_in = NULL")  # it took another column's place
        for statement in migrations.statements_from(1):
            if statement.split()[0] in ("INSERT", "UPDATE", "DELETE"):
                self._new.run(statement)
