"""Lists the URLs that match a filter, in the order of state, reason, host and discovery.

The URLs with one state, reason and host form a group. The table `tallies` has the size of each
group and the index `urls_by_outcome` has its members. So a page of the list is found by skipping
whole groups, and its total is the very number that `status` reports.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from spinrag.model.verdict import Reason, State
from spinrag.store.db.database import Database
from spinrag.store.frontier.states import TRAP_REASONS
from spinrag.store.read import urls
from spinrag.store.read.urls import UrlRecord

BATCH_ROWS = 500
_LEFT_UNESCAPED = "%/:?#[]@!$&'()*+,;=|^\\"


@dataclass(frozen=True, slots=True)
class UrlSelection:
    """The conditions that a listed URL must meet. An empty one is met by every URL."""

    state: State | None = None
    reason: Reason | None = None
    host: str = ""
    text: str = ""
    """The URL contains this, in upper or lower case, and perhaps percent-encoded."""
    pattern: str = ""
    """The URL was skipped because of this pattern, as a trap or for its low yield."""


class UrlGroup(NamedTuple):
    state: str
    reason: str
    host: str
    size: int


def has_host(db: Database, host: str) -> bool:
    return bool(db.value("SELECT 1 FROM tallies WHERE host = ? LIMIT 1", host))


def matching_groups(db: Database, selection: UrlSelection) -> list[UrlGroup]:
    """Count the matching URLs of each group. Only a text or a pattern makes it read any URL."""
    columns = {"state": selection.state, "reason": selection.reason, "host": selection.host}
    chosen = {name: str(value) for name, value in columns.items() if value}
    in_groups = "".join(f" AND {name} = ?" for name in chosen)
    condition, values = _row_condition(selection)

    def count_rows(candidates: str) -> list[UrlGroup]:
        sql = f"""SELECT state, reason, host, count(*) FROM urls
                  WHERE {candidates}{in_groups}{condition} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""
        return list(map(UrlGroup._make, db.rows(sql, *chosen.values(), *values)))

    if selection.pattern:  # `status` counts a trap apart from a low-yield pattern of the same name
        return count_rows(f"reason IN {TRAP_REASONS}") or count_rows("reason = 'low-yield'")
    if selection.text:  # without a state, reading the table in its own order is quicker
        return count_rows("url != ''" if selection.state else "TRUE")
    sql = f"""SELECT state, reason, host, count FROM tallies
              WHERE count > 0{in_groups} ORDER BY 1, 2, 3"""
    return list(map(UrlGroup._make, db.rows(sql, *chosen.values())))


def matching_records(
    db: Database,
    selection: UrlSelection,
    groups: Iterable[UrlGroup],
    offset: int = 0,
    limit: int | None = None,
) -> Iterator[list[UrlRecord]]:
    """Yield the matching URLs of `groups` in batches. Call it in the snapshot that counted them."""
    condition, values = _row_condition(selection)
    sql = f"""SELECT id FROM urls
              WHERE url != '' AND state = ? AND reason = ? AND host = ? AND id > ?{condition}
              ORDER BY id LIMIT ? OFFSET ?"""
    ids: list[int] = []
    for *key, size in groups:
        skipped = min(offset, size)
        offset -= skipped
        wanted = size - skipped if limit is None else min(size - skipped, limit)
        limit = None if limit is None else limit - wanted
        last_id = 0
        for start in range(0, wanted, BATCH_ROWS):
            rows = db.rows(sql, *key, last_id, *values, min(wanted - start, BATCH_ROWS), skipped)
            if not rows:  # the tallies are damaged, which `verify` reports
                break
            ids += (id for (id,) in rows)
            last_id, skipped = ids[-1], 0
            if len(ids) >= BATCH_ROWS:
                yield urls.by_ids(db, ids)
                ids = []
    if ids:
        yield urls.by_ids(db, ids)


def _row_condition(selection: UrlSelection) -> tuple[str, list[str]]:
    """Return the conditions that a group does not decide, as SQL and its parameters."""
    condition, values = "", []
    if selection.pattern:
        condition += " AND subject = ?"
        values.append(selection.pattern)
    if text := selection.text:
        spellings = {one.lower() for one in (text, quote(text, _LEFT_UNESCAPED), quote(text))}
        condition += f" AND ({' OR '.join('{instr}(lower(url), ?) > 0' for _ in spellings)})"
        values += spellings
    return condition, values
