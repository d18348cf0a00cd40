"""How many hosts a worker should hold, among others."""

from spinrag.store.db.database import Database
from spinrag.store.frontier import leases, workers
from spinrag.store.frontier.workers import RunStatus, WorkerStatus

LEASED_AT_ONCE = 200  # as many as it has connections
FULL_LOAD = 0.95  # at which it takes no more
TOLERATED_SHARE = 1.1  # of a fair one, since a host that moves loses its connections


def host_quota(
    db: Database, worker: int, roster: RunStatus, report: WorkerStatus, vacancies: int
) -> tuple[int, list[str]]:
    """How many more hosts are its due, or else which are too many."""
    if roster.workers == 1:
        return vacancies, []
    owned = sorted(leases.owned(db, worker))
    share = workers.fair_share(db, worker, roster)
    if len(owned) > share * TOLERATED_SHARE:
        return 0, owned[share:]
    is_full = report.load > FULL_LOAD and report.hosts >= LEASED_AT_ONCE
    return 0 if is_full else max(0, min(share - len(owned), LEASED_AT_ONCE, vacancies)), []
