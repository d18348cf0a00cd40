"""The workers of a run: what each is doing, and its share of the hosts and of --max-pages.

They never speak to each other. All that one knows of the rest, it reads here when it commits.
"""

from dataclasses import dataclass

from spinrag.store import settings
from spinrag.store.db.database import Database

COUNTED_HOSTS = 50_000  # with more, no worker runs short of them


@dataclass(frozen=True, slots=True)
class QuotaRequest:
    """Invariant: the pages of a run and the quotas of its workers add up to at most its limit."""

    spent: int = 0
    """The pages in this commit."""
    kept: int = 0
    """What is left of its quota."""
    wanted: int = 0
    limit: int | None = None


@dataclass(frozen=True, slots=True)
class WorkerStatus:
    hosts: int = 0
    """Those that have work now."""
    note: str = ""
    """What it is waiting for, if that needs saying."""
    load: float = 0.0
    """The share of its time that it is not waiting."""


@dataclass(frozen=True, slots=True)
class RunStatus:
    workers: int = 1
    hosts: int = 0
    """Those that have work, owned or not. They are not counted for a worker that is alone."""
    pages: int = 0
    """Of the whole run."""
    granted: int = 0


def begin_run(db: Database) -> None:
    settings.remember(db, "pages", 0)


def check_in(db: Database, worker: int, report: WorkerStatus, claim: QuotaRequest) -> RunStatus:
    """In the transaction of the worker's batch."""
    [(workers, quotas, hosts, pages)] = db.rows(
        f"""SELECT count(*), sum(CASE WHEN id = ? THEN 0 ELSE quota END),
                   CASE count(*) WHEN 1 THEN 1 ELSE ({_WAITING}) END, ({_PAGES})
            FROM workers""",
        worker,
    )
    pages, granted = int(pages or 0) + claim.spent, 0
    if claim.spent:
        settings.remember(db, "pages", pages)
    if claim.limit is not None:
        room = claim.limit - pages - quotas - claim.kept
        granted = room if workers == 1 else min(room, claim.wanted)
    db.run(
        "UPDATE workers SET (quota, hosts, note, load) = (?, ?, ?, ?) WHERE id = ?",
        *(claim.kept + granted, report.hosts, report.note, report.load, worker),
    )
    return RunStatus(workers, hosts, pages, granted)


_WAITING = f"SELECT count(*) FROM (SELECT 1 FROM hosts WHERE waiting LIMIT {COUNTED_HOSTS}) AS w"
_PAGES = "SELECT value FROM settings WHERE name = 'pages'"


def fair_share(db: Database, worker: int, roster: RunStatus) -> int:
    """Of the hosts. Those that are left over go to the workers that have most, so few move."""
    owned: dict[int, int] = dict(
        db.rows(
            """SELECT id, (SELECT count(*) FROM hosts WHERE waiting AND owner = workers.id)
               FROM workers"""
        )
    )
    each, left_over = divmod(roster.hosts, len(owned))
    return each + (worker in sorted(owned, key=lambda id: (-owned[id], id))[:left_over])


def reports(db: Database) -> dict[int, WorkerStatus]:
    rows = db.rows("SELECT id, hosts, note, load FROM workers")
    return {id: WorkerStatus(*report) for id, *report in rows}


def pages(db: Database) -> int:
    """How many this run, or else the last, has committed."""
    return int(db.value(_PAGES) or 0)


def waiting_hosts(db: Database) -> int:
    return int(db.value(_WAITING))
