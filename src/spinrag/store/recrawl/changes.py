"""Writes and reads the table `findings`, which holds the differences that recrawls found."""

import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spinrag.model.change import ChangeKind, FieldChange, FindingStatus
from spinrag.model.verdict import Reason
from spinrag.policy.recrawl.noise import Edit
from spinrag.store.db.database import Database, Row
from spinrag.store.read.urls import range_under

PAGE_ROWS = 1_000
GONE_MEANINGS = {
    Reason.UNLINKED: "no link or sitemap leads to it any more",
    Reason.UNLISTED: "its folder or menu no longer lists it",
}


class Difference(NamedTuple):
    """A finding as it is first written."""

    url: str
    kind: ChangeKind
    old: bytes | None = None
    new: bytes | None = None
    detail: str = ""
    edits: Sequence[Edit] = ()
    link_diff: str = ""
    fields: Mapping[str, FieldChange] = {}


class UnreviewedFinding(NamedTuple):
    """This finding's response was accepted, but it may still turn out to be noise."""

    id: int
    url: str
    url_id: int | None
    kind: ChangeKind
    old: bytes | None
    new: bytes | None
    detail: str
    edits: list[Edit]
    fields: dict[str, FieldChange]


class ChangeFilter(NamedTuple):
    """This selects the findings of one recrawl, of one delivery, or all since a time."""

    recrawl: int | None
    since: float = 0
    delivery: str = ""

    @property
    def condition(self) -> str:
        if self.delivery:
            return f"findings.id IN (SELECT finding FROM outbox WHERE delivery = '{self.delivery}')"
        if self.recrawl is None:
            return f"status = 'reported' AND at >= {self.since:f}"
        return f"status IN ('reported', 'repeated') AND findings.recrawl = {self.recrawl:d}"


class PageChange(NamedTuple):
    """A finding as `changes` reports it."""

    id: int
    url: str
    at: float
    kind: str
    old: bytes | None
    new: bytes | None
    detail: str
    link_diff: str
    name: str | None
    fields: dict[str, FieldChange]


def gone(url: str, content: bytes | None, reason: Reason, detail: str = "") -> Difference:
    detail = detail or GONE_MEANINGS.get(reason, "")
    text = f"{reason}: {detail}" if detail else reason.value
    return Difference(url, ChangeKind.GONE, content, detail=text)


def add(db: Database, recrawl: int, status: FindingStatus, found: Sequence[Difference]) -> None:
    """Record differences. Of two for one URL in one recrawl, the first stays."""
    db.with_values(
        f"""WITH found AS (
                {{values:url, kind, old BLOB, new BLOB, detail, edits, link_diff, field_changes}})
            INSERT INTO findings (recrawl, at, status, url, kind, old, new, detail, edits,
                                  link_diff, field_changes)
            SELECT {recrawl}, {time.time()}, '{status}', * FROM found WHERE TRUE
            ON CONFLICT DO NOTHING""",
        [_row(difference) for difference in found],
    )


def _row(found: Difference) -> Row:
    url, kind, old, new, detail, edits, link_diff, fields = found
    return url, kind.value, old, new, detail, json.dumps(edits), link_diff, _write_fields(fields)


def _write_fields(fields: Mapping[str, FieldChange]) -> str:
    return json.dumps([(name, change.old, change.new) for name, change in fields.items()])


def _read_fields(stored: str) -> dict[str, FieldChange]:
    return {name: FieldChange(old, new) for name, old, new in json.loads(stored)}


def replace(db: Database, recrawl: int, status: FindingStatus, found: Sequence[Difference]) -> None:
    """Record differences in place of what this recrawl has found for these URLs so far."""
    db.with_values(
        f"DELETE FROM findings WHERE recrawl = {recrawl} AND url IN ({{values}})",
        [(difference.url,) for difference in found],
    )
    add(db, recrawl, status, found)


def withdraw(db: Database, urls: Sequence[str]) -> None:
    """Drop the findings of pending responses, because these URLs have given newer ones."""
    db.with_values(
        "DELETE FROM findings WHERE url IN ({values}) AND {sqlite:+}status = 'waiting'",
        [(url,) for url in urls],
    )


def revise(db: Database, found: Sequence[UnreviewedFinding]) -> None:
    """Store what second requests have shown."""
    db.with_values(
        """WITH revised AS ({values:id, new BLOB, edits, fields})
           UPDATE findings
           SET (new, edits, field_changes) = (revised.new, revised.edits, revised.fields)
           FROM revised WHERE findings.id = revised.id""",
        [(one.id, one.new, json.dumps(one.edits), _write_fields(one.fields)) for one in found],
    )


_UNREVIEWED = """
    SELECT findings.id, url, urls.id, findings.kind, old, new, findings.detail, edits, field_changes
    FROM findings LEFT JOIN urls USING (url)
    WHERE status IN ('waiting', 'accepted') AND status = 'accepted'"""


def unreviewed(db: Database) -> Iterator[UnreviewedFinding]:
    sql = f"{_UNREVIEWED} AND findings.id > ? ORDER BY findings.id"
    return map(_unreviewed, db.walk(sql, size=PAGE_ROWS))


def unreviewed_by_url(db: Database, urls: Sequence[str]) -> dict[str, UnreviewedFinding]:
    rows = db.with_values(_UNREVIEWED + " AND url IN ({values})", [(url,) for url in urls])
    return {one.url: one for one in map(_unreviewed, rows)}


def _unreviewed(row: Row) -> UnreviewedFinding:
    id, url, url_id, kind, old, new, detail, edits, fields = row
    return UnreviewedFinding(
        id, url, url_id, ChangeKind(kind), old, new, detail, _edits(edits), _read_fields(fields)
    )


def _edits(stored: str) -> list[Edit]:
    return [Edit(*edit) for edit in json.loads(stored)]


def any_unreviewed(db: Database) -> bool:
    return bool(db.rows("SELECT 1 FROM findings WHERE status IN ('waiting', 'accepted') LIMIT 1"))


def any_waiting(db: Database) -> bool:
    sql = "SELECT 1 FROM findings WHERE status IN ('waiting', 'accepted') AND status = 'waiting'"
    return bool(db.rows(f"{sql} LIMIT 1"))


def edits_found_by_check(db: Database, finding: UnreviewedFinding) -> list[Edit] | None:
    """Return the edits that --check-only found, if it last reported the same difference."""
    rows = db.rows(
        """SELECT check_only, kind, old, detail, edits
           FROM findings JOIN recrawls ON recrawls.id = recrawl
           WHERE url = ? AND {sqlite:+}status IN ('reported', 'repeated')
           ORDER BY findings.id DESC LIMIT 1""",
        finding.url,
    )
    for check_only, kind, old, detail, edits in rows:
        if check_only and (kind, old, detail) == (finding.kind, finding.old, finding.detail):
            return _edits(edits)
    return None


def set_statuses(db: Database, statuses: Sequence[tuple[int, FindingStatus]]) -> None:
    """Give findings their final status, and date them now, when they show in `changes`."""
    db.with_values(
        f"""WITH reviewed (id, status) AS ({{values}})
            UPDATE findings SET status = reviewed.status, at = {time.time()}
            FROM reviewed WHERE findings.id = reviewed.id""",
        [(id, status.value) for id, status in statuses],
    )


def counts(db: Database, recrawl: int) -> dict[str, int]:
    """Count the reported findings of a recrawl by kind, and its noise under "noise"."""
    sql = """SELECT iif(status = 'noise', status, kind), count(*) FROM findings
             WHERE recrawl = ? AND status NOT IN ('waiting', 'accepted') GROUP BY 1"""
    return dict(db.rows(sql, recrawl))


def count_added(db: Database, recrawl: int, origin: str) -> int:
    """Count the different pages that a recrawl has added at an origin."""
    sql = """SELECT count(DISTINCT new) FROM findings
             WHERE recrawl = ? AND url > ? AND url < ? AND kind = 'added'"""
    return int(db.value(sql, recrawl, *range_under(origin)))


def count_gone(db: Database, recrawl: int, reason: Reason) -> int:
    """Count the pages that a recrawl has removed for one reason."""
    sql = """SELECT count(*) FROM findings JOIN urls USING (url)
             WHERE findings.recrawl = ? AND findings.kind = 'gone' AND reason = ?"""
    return int(db.value(sql, recrawl, reason.value))


def count(db: Database, choice: ChangeFilter) -> int:
    return int(db.value(f"SELECT count(*) FROM findings WHERE {choice.condition}"))


def newest(db: Database, choice: ChangeFilter, limit: int | None, offset: int) -> list[PageChange]:
    rows = db.rows(
        f"""SELECT findings.id, url, at, findings.kind, old, new, findings.detail, link_diff, name,
                   field_changes
            FROM findings LEFT JOIN urls USING (url)
            WHERE {choice.condition} ORDER BY findings.id DESC LIMIT ? OFFSET ?""",
        sys.maxsize if limit is None else limit,
        offset,
    )
    return [PageChange._make((*row, _read_fields(fields))) for *row, fields in rows]
