"""Recording what each worker of a run is doing, and its share of the hosts and of --max-pages.

Workers never talk to each other. Each reads the status of the others here when it commits.
"""

from dataclasses import dataclass

from spinrag.store import settings
from spinrag.store.db.database import Database

COUNTED_HOSTS = 50_000  # hosts are counted only up to this number, which is enough for all

_WAITING = f"SELECT count(*) FROM (SELECT 1 FROM hosts WHERE waiting LIMIT {COUNTED_HOSTS}) AS w"
# Each worker counts its pages in its own row. The setting has those of the workers that have ended.
_PAGES = """coalesce((SELECT CAST(value AS BIGINT) FROM settings WHERE name = 'pages'), 0)
            + (SELECT coalesce(sum(pages), 0) FROM workers)"""
_RUN = f"""
    SELECT id, quota, iif(count(*) OVER () = 1, 0,
                          (SELECT count(*) FROM hosts WHERE waiting AND owner = workers.id)),
           CASE count(*) OVER () WHEN 1 THEN 1 ELSE ({_WAITING}) END, {_PAGES}
    FROM workers"""


@dataclass(frozen=True, slots=True)
class QuotaRequest:
    """A worker's request for a further share of --max-pages.

    Invariant: the pages of a run and the quotas of its workers add up to at most its limit.
    """

    spent: int = 0
    """The pages in this commit."""
    kept: int = 0
    """What is left of its quota."""
    wanted: int = 0
    limit: int | None = None


@dataclass(frozen=True, slots=True)
class WorkerStatus:
    """What a worker reports about itself at each commit."""

    hosts: int = 0
    """How many of its hosts have work now."""
    note: str = ""
    """What it is waiting for, if that needs saying."""
    load: float = 0.0
    """The share of its time that it is not waiting."""


@dataclass(frozen=True, slots=True)
class RunStatus:
    """What a worker learns about the whole run at each commit."""

    workers: int = 1
    hosts: int = 0
    """How many hosts have work, owned or not. They are not counted for a worker that is alone."""
    owned: int = 0
    share: int = 0
    """How many of those hosts this worker owns, and how many it should own."""
    pages: int = 0
    reserved: int = 0
    """The quotas of all workers together."""
    granted: int = 0
    """The pages that were added to this worker's quota."""


def begin_run(db: Database, pages: int = 0) -> None:
    settings.put(db, "pages", pages)


def add_pages(db: Database, pages: int) -> None:
    """Count the pages of a worker that has ended."""
    settings.put(db, "pages", (settings.get(db, "pages") or 0) + pages)


def record_status(db: Database, worker: int, status: WorkerStatus, quota: QuotaRequest) -> None:
    """Store a worker's status and its use of its quota. Call it in the transaction of its batch."""
    db.run(
        """UPDATE workers SET (pages, quota, hosts, note, load) = (pages + ?, ?, ?, ?, ?)
           WHERE id = ?""",
        *(quota.spent, quota.kept, status.hosts, status.note, status.load, worker),
    )


def run_status(db: Database, worker: int) -> RunStatus:
    """Read the status of the run, and work out a registered worker's share of the hosts.

    The remainder goes to the workers that have the most, so that few hosts move.
    """
    rows = db.rows(_RUN)
    owned = {id: hosts for id, _, hosts, _, _ in rows}
    *_, hosts, pages = rows[0]
    each, left_over = divmod(hosts, len(owned))
    share = each + (worker in sorted(owned, key=lambda id: (-owned[id], id))[:left_over])
    return RunStatus(len(rows), hosts, owned[worker], share, pages, sum(row[1] for row in rows))


def grant_pages(db: Database, worker: int, run: RunStatus, request: QuotaRequest) -> int:
    """Add to a worker's quota, and return how many pages it got. Call it after its commit.

    Only a grant raises the sum of pages and quotas, so only grants have to take turns.
    """
    wanted = request.limit if run.workers == 1 else request.wanted
    if request.limit is None or not wanted or run.pages + run.reserved >= request.limit:
        return 0
    with db.shared_transaction("quota"):
        db.run(
            f"""UPDATE workers SET quota = quota + {{greatest}}(0, iif(room < ?1, room, ?1))
                FROM (SELECT ?2 - ({_PAGES}) - sum(quota) AS room FROM workers) AS run
                WHERE id = ?3""",
            *(wanted, request.limit, worker),
        )
    quota = db.value("SELECT quota FROM workers WHERE id = ?", worker)
    return 0 if quota is None else int(quota) - request.kept


def statuses(db: Database) -> dict[int, WorkerStatus]:
    rows = db.rows("SELECT id, hosts, note, load FROM workers")
    return {id: WorkerStatus(*status) for id, *status in rows}


def committed_pages(db: Database) -> int:
    """Return how many pages this run, or else the last run, has committed."""
    return int(db.value(f"SELECT {_PAGES}"))


def waiting_hosts(db: Database) -> int:
    return int(db.value(_WAITING))
