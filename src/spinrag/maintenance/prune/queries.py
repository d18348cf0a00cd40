"""Removing the history that `maintenance/prune/retention.py` does not keep, some URLs at a time.

The history of one URL is pruned in one transaction, so a kill leaves each URL whole.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from spinrag.maintenance.prune import retention as rules
from spinrag.maintenance.prune.retention import (
    PastCapture,
    PastFinding,
    PastVisit,
    Retention,
    VisitPlan,
)
from spinrag.store import settings
from spinrag.store.archive import chronology, removal, unchanged
from spinrag.store.db.database import Database, Row
from spinrag.store.recrawl import runs
from spinrag.warc.surt import surt

PAGE_ROWS = 200  # URLs whose history is in memory at one time
INDEX_HAS_PRUNED_TEXT = "index_has_pruned_text"  # a setting, until the index is built again
EMPTY_FRAME_BYTES = 9  # what Zstandard makes of an empty list of links
NO_DIFF = "the earlier version was pruned"

_HAS_VISITS = "EXISTS (SELECT 1 FROM visits WHERE visits.url = urls.id)"
_CAPTURE = """captures.id, at, (SELECT writer = 0 FROM warcs WHERE warcs.id = warc), confirmed_at,
              status, digest, media_type, head_hash, truncated, credentialed, is_held, length"""


@dataclass(slots=True)
class Totals:
    versions: int = 0
    visits: int = 0
    captures: int = 0
    findings: int = 0
    bytes: int = 0


class _Page(NamedTuple):
    id: int
    """It is 0 for a URL without visits, such as robots.txt."""
    url: str
    current: int | None = None
    checked: int | None = None
    is_gone: bool = False


@dataclass(slots=True)
class _Deletions:
    """What is to be removed of some URLs."""

    versions: int = 0
    visits: list[int] = field(default_factory=list)
    emptied_visits: list[int] = field(default_factory=list)
    texts: set[bytes] = field(default_factory=set)
    captures: list[PastCapture] = field(default_factory=list)
    confirmed: dict[int, float] = field(default_factory=dict)
    findings: list[int] = field(default_factory=list)
    findings_without_diff: list[int] = field(default_factory=list)


def prune(db: Database, retention: Retention, dry_run: bool) -> Totals:
    """Delete old rows, and mark old captures as removed. The caller holds the crawl lock."""
    totals = Totals()
    forgotten = removal.of_forgotten(db)  # which earlier releases left in the archive
    totals.captures += len(forgotten)
    for pages in _pages(db):
        deletions = _plan(db, retention, pages)
        totals.versions += deletions.versions
        totals.visits += len(deletions.visits)
        totals.captures += len(deletions.captures)
        totals.findings += len(deletions.findings)
        totals.bytes += _bytes_of(db, deletions)
        if not dry_run:
            _apply(db, deletions)
    if not dry_run:
        with db.transaction(is_alone=True):
            removal.mark(db, forgotten)
            runs.drop_uneventful(db)
            drop_unused_contents(db)
    return totals


def drop_unused_contents(db: Database) -> None:
    """Delete the texts that nothing refers to, also those that a killed crawl left behind."""
    db.run(
        """DELETE FROM contents WHERE digest IN (
               SELECT digest FROM contents
               EXCEPT SELECT content FROM visits EXCEPT SELECT content FROM urls
               EXCEPT SELECT content FROM pending
               EXCEPT SELECT old FROM findings EXCEPT SELECT new FROM findings)"""
    )


def _pages(db: Database) -> Iterator[list[_Page]]:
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


def _plan(db: Database, retention: Retention, pages: Sequence[_Page]) -> _Deletions:
    ids, urls = [page.id for page in pages if page.id], [page.url for page in pages]
    visits, findings = _visits(db, ids), _findings(db, urls)
    captures, data = _captures(db, urls), _data_captures(db, ids)
    deletions = _Deletions()
    for page in pages:
        plan = rules.plan_visits(retention, visits[page.id], page.current, page.checked)
        deletions.visits += plan.removed
        deletions.emptied_visits += plan.emptied
        texts = {version.first.content for version in plan.removed_versions}
        texts -= {version.first.content for version in plan.kept_versions}
        removed_texts = set(filter(None, texts))
        deletions.texts |= removed_texts

        expired = rules.expired_findings(retention, findings[page.url], removed_texts)
        deletions.findings += expired
        deletions.findings_without_diff += [
            one.id for one in findings[page.url] if one.old in removed_texts
        ]

        earlier = [version.first for version in plan.kept_versions[1:]]
        times = [visit.at for visit in earlier if visit.archived]
        own = rules.plan_captures(retention, captures[page.url], page.is_gone, times)
        deletions.captures += own.removed
        deletions.confirmed |= own.confirmed
        deletions.versions += max(len(plan.removed_versions), own.removed_versions)
        for of_one_url in data[page.id]:
            _plan_data(retention, of_one_url, plan, deletions)
    return deletions


def _plan_data(
    retention: Retention, captures: list[PastCapture], page: VisitPlan, deletions: _Deletions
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


def _visits(db: Database, ids: list[int]) -> dict[int, list[PastVisit]]:
    found = defaultdict(list)
    for url, *visit in db.with_values(
        f"""SELECT url, id, at, coalesce(status, 0), content,
                   coalesce(length(links), 0) > {EMPTY_FRAME_BYTES}, archived
            FROM visits WHERE url IN ({{values}}) ORDER BY id""",
        [(id,) for id in ids],
    ):
        found[url].append(PastVisit(*visit))
    return found


def _findings(db: Database, urls: list[str]) -> dict[str, list[PastFinding]]:
    """Return the findings by URL, except those that a recrawl has yet to judge."""
    found = defaultdict(list)
    for url, *finding in db.with_values(
        """SELECT url, id, at, old, new, recrawl = (SELECT max(id) FROM recrawls) FROM findings
           WHERE url IN ({values}) AND status NOT IN ('waiting', 'accepted') ORDER BY id""",
        [(url,) for url in urls],
    ):
        found[url].append(PastFinding(*finding))
    return found


def _captures(db: Database, urls: list[str]) -> dict[str, list[PastCapture]]:
    rows = db.with_values(
        f"""WITH wanted (url, key) AS ({{values}})
            SELECT wanted.url, {_CAPTURE}
            FROM wanted {{sqlite:CROSS}} JOIN captures ON captures.key = wanted.key
            WHERE captures.url = wanted.url AND page IS NULL AND NOT is_removed ORDER BY 1""",
        [(url, surt(url)) for url in urls],
    )
    groups = groupby(rows, key=lambda row: row[0])
    return defaultdict(list, {url: _in_order([row[1:] for row in some]) for url, some in groups})


def _data_captures(db: Database, ids: list[int]) -> dict[int, list[list[PastCapture]]]:
    """Return, by the id of a rendered page, the captures of each URL that its scripts requested."""
    rows = db.with_values(
        f"""SELECT page, url, {_CAPTURE} FROM captures
            WHERE page IN ({{values}}) AND NOT is_removed ORDER BY page, url""",
        [(id,) for id in ids],
    )
    found = defaultdict(list)
    for (page, _), some in groupby(rows, key=lambda row: row[:2]):
        found[page].append(_in_order([row[2:] for row in some]))
    return found


def _in_order(rows: list[Row]) -> list[PastCapture]:
    """Return the captures of one URL in their real order, also if the clock was wrong."""
    times = chronology.corrected_times([chronology.StoredTime(*row[:3]) for row in rows])
    captures = (
        PastCapture(id, times[id], max(times[id], confirmed_at or 0), *rest)
        for id, _, _, confirmed_at, *rest in rows
    )
    return sorted(captures, key=lambda capture: (capture.at, capture.id))


def _bytes_of(db: Database, deletions: _Deletions) -> int:
    texts = db.with_values(
        "SELECT length(text) + length(source) FROM contents WHERE digest IN ({values})",
        [(digest,) for digest in deletions.texts],
    )
    return sum(size for (size,) in texts) + sum(one.bytes_used for one in deletions.captures)


def _apply(db: Database, deletions: _Deletions) -> None:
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
