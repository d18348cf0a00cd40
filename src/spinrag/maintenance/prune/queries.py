"""Removes the history that the rules in `retention.py` do not keep, a batch of URLs at a time.

The history of one URL is pruned in one transaction, so a kill leaves each URL whole.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spinrag.maintenance.prune import retention as rules
from spinrag.maintenance.prune.retention import PastCapture, PastFinding, PastVisit, Retention
from spinrag.store import settings
from spinrag.store.archive import chronology, removal, unchanged
from spinrag.store.db.database import Database, Row
from spinrag.warc.surt import surt

PAGE_ROWS = 200  # the history of this many URLs is in memory at one time
INDEX_HAS_PRUNED_TEXT = "index_has_pruned_text"
"""This setting is true from the removal of a text until the index is built again."""
EMPTY_FRAME_BYTES = 9  # what Zstandard makes of an empty list of links
NO_DIFF = "the earlier version was pruned"

_HAS_VISITS = "EXISTS (SELECT 1 FROM visits WHERE visits.url = urls.id)"
_CAPTURE = f"""captures.id, at, {chronology.IS_IMPORTED}, confirmed_at, status, digest,
               media_type, head_hash, truncated, credentialed, is_held, length"""


class _Page(NamedTuple):
    id: int  # 0 for a URL without visits, such as robots.txt
    url: str
    current: int | None = None
    checked: int | None = None
    is_gone: bool = False


@dataclass(slots=True)
class Deletions:
    """The rows that are to be removed for one batch of URLs."""

    versions: int = 0
    visits: list[int] = field(default_factory=list)
    emptied_visits: list[int] = field(default_factory=list)
    texts: set[bytes] = field(default_factory=set)
    captures: list[PastCapture] = field(default_factory=list)
    confirmed: dict[int, float] = field(default_factory=dict)
    findings: list[int] = field(default_factory=list)
    findings_without_diff: list[int] = field(default_factory=list)


def plan_deletions(db: Database, retention: Retention) -> Iterator[Deletions]:
    return (_plan_batch(db, retention, pages) for pages in _page_batches(db))


def drop_unused_contents(db: Database) -> None:
    """Delete the texts that nothing refers to, also those that a killed crawl left behind."""
    db.run(
        """DELETE FROM contents WHERE digest IN (
               SELECT digest FROM contents
               EXCEPT SELECT content FROM visits EXCEPT SELECT content FROM urls
               EXCEPT SELECT content FROM pending
               EXCEPT SELECT old FROM findings EXCEPT SELECT new FROM findings)"""
    )


def _page_batches(db: Database) -> Iterator[list[_Page]]:
    for rows in db.paged(
        f"""SELECT id, urls.url, coalesce(urls.visit, hidden_visit), checks.visit,
                   state IN ('gone', 'redirect')
            FROM urls LEFT JOIN checks ON checks.url = urls.id
            WHERE id > ? AND {_HAS_VISITS} ORDER BY id""",
        size=PAGE_ROWS,
    ):
        yield [_Page(*row) for row in rows]
    others = db.rows(
        f"""SELECT url FROM captures WHERE page IS NULL UNION SELECT url FROM findings
            EXCEPT SELECT url FROM urls WHERE reason = 'forgotten' OR {_HAS_VISITS}"""
    )
    for start in range(0, len(others), PAGE_ROWS):
        yield [_Page(0, url) for (url,) in others[start : start + PAGE_ROWS]]


def _plan_batch(db: Database, retention: Retention, pages: Sequence[_Page]) -> Deletions:
    ids, urls = [page.id for page in pages if page.id], [page.url for page in pages]
    visits, findings = _visits(db, ids), _findings(db, urls)
    captures, subrequests = _captures(db, urls), _subrequest_captures(db, ids)
    deletions = Deletions()
    for page in pages:
        own_visits = [PastVisit(*row) for row in visits[page.id]]
        plan = rules.plan_visits(retention, own_visits, page.current, page.checked)
        deletions.visits += plan.removed
        deletions.emptied_visits += plan.emptied
        texts = {version.first.content for version in plan.removed_versions}
        texts -= {version.first.content for version in plan.kept_versions}
        removed_texts = set(filter(None, texts))
        deletions.texts |= removed_texts

        changes = [PastFinding(*row) for row in findings[page.url]]
        deletions.findings += rules.expired_findings(retention, changes, removed_texts)
        deletions.findings_without_diff += [one.id for one in changes if one.old in removed_texts]

        times = [version.first.at for version in plan.kept_versions[1:] if version.first.archived]
        own = rules.plan_captures(
            retention, _sort_captures(captures[page.url]), page.is_gone, times
        )
        deletions.captures += own.removed
        deletions.confirmed |= own.confirmed
        deletions.versions += max(len(plan.removed_versions), own.removed_versions)
        for rows in _group(subrequests[page.id]).values():
            _plan_subrequests(retention, _sort_captures(rows), plan, deletions)
    return deletions


def _plan_subrequests(
    retention: Retention, captures: list[PastCapture], page: rules.VisitPlan, deletions: Deletions
) -> None:
    """Choose among the captures of one URL that the scripts of a rendered page requested.

    Those that only removed versions of the page used go with these, even if they are the newest.
    """
    plan = rules.plan_captures(retention, captures)
    removed = set(plan.removed)
    if page.removed_versions:
        until = max(version.last_seen for version in page.removed_versions)
        if all(until < version.first.at for version in page.kept_versions):  # or a clock was wrong
            removed |= {c for c in captures if plan.confirmed.get(c.id, c.last_seen) <= until}
    deletions.captures += removed
    deletions.confirmed |= plan.confirmed


def _visits(db: Database, ids: list[int]) -> dict[int, list[Row]]:
    sql = f"""SELECT url, id, at, coalesce(status, 0), content,
                     coalesce(length(links), 0) > {EMPTY_FRAME_BYTES}, archived
              FROM visits WHERE url IN ({{values}}) ORDER BY id"""
    return _group(db.with_values(sql, [(id,) for id in ids]))


def _findings(db: Database, urls: list[str]) -> dict[str, list[Row]]:
    """Return the findings by URL, except those that have yet to be judged or delivered."""
    sql = """SELECT url, id, at, old, new, recrawl = (SELECT max(id) FROM recrawls) FROM findings
             WHERE url IN ({values}) AND status NOT IN ('waiting', 'accepted')
               AND id NOT IN (SELECT finding FROM outbox) ORDER BY id"""
    return _group(db.with_values(sql, [(url,) for url in urls]))


def _captures(db: Database, urls: list[str]) -> dict[str, list[Row]]:
    sql = f"""WITH wanted (url, key) AS ({{values}})
              SELECT wanted.url, {_CAPTURE}
              FROM wanted {{sqlite:CROSS}} JOIN captures ON captures.key = wanted.key
              WHERE captures.url = wanted.url AND page IS NULL AND NOT is_removed"""
    return _group(db.with_values(sql, [(url, surt(url)) for url in urls]))


def _subrequest_captures(db: Database, ids: list[int]) -> dict[int, list[Row]]:
    """Return, by the id of a rendered page, the captures that its scripts requested."""
    sql = f"""SELECT page, url, {_CAPTURE} FROM captures
              WHERE page IN ({{values}}) AND NOT is_removed"""
    return _group(db.with_values(sql, [(id,) for id in ids]))


def _group(rows: list[Row]) -> defaultdict[Any, list[Row]]:
    """Group rows by their first column, which is left out."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[0]].append(row[1:])
    return groups


def _sort_captures(rows: list[Row]) -> list[PastCapture]:
    """Return the captures of one URL in their real order, also if the clock was wrong."""
    times = chronology.corrected_times([chronology.StoredTime(*row[:3]) for row in rows])
    captures = (
        PastCapture(id, times[id], max(times[id], confirmed_at or 0), *rest)
        for id, _, _, confirmed_at, *rest in rows
    )
    return sorted(captures, key=lambda capture: (capture.at, capture.id))


def estimate_bytes(db: Database, deletions: Deletions) -> int:
    texts = db.with_values(
        """SELECT length(text) + length(source) + length(comments) + length(furniture)
                  + length(structured_data) FROM contents WHERE digest IN ({values})""",
        [(digest,) for digest in deletions.texts],
    )
    return sum(size for (size,) in texts) + sum(one.bytes_used for one in deletions.captures)


def delete(db: Database, deletions: Deletions) -> None:
    def for_ids(statement: str, ids: list[int]) -> None:
        db.with_values(f"{statement} WHERE id IN ({{values}})", [(id,) for id in ids])

    with db.transaction(is_alone=True):
        for_ids("DELETE FROM visits", deletions.visits)
        for_ids("UPDATE visits SET content = NULL, links = NULL", deletions.emptied_visits)
        for_ids("DELETE FROM findings", deletions.findings)
        for_ids(
            f"""UPDATE findings SET old = NULL, link_diff = '',
                                    detail = iif(detail = '', '{NO_DIFF}', detail)""",
            deletions.findings_without_diff,
        )
        unchanged.confirm(db, list(deletions.confirmed.items()))
        removal.mark(db, [capture.id for capture in deletions.captures])
        if deletions.texts:
            settings.put(db, INDEX_HAS_PRUNED_TEXT, True)
