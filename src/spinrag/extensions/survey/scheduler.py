"""The frontier of a survey. Only picked URLs stay queued; the rest are set aside as `surveyed`.

A server's first page is picked at once. Spare pages come back from those that were set aside, one
for a host at a time, when new servers have run out. The count of both is stored with the batch.
"""

import time
from collections.abc import Collection

from spinrag.crawl.frontier.scheduler import Scheduler
from spinrag.extensions.survey.priority import SPARE_PAGES, DomainQuota, outlink_priority
from spinrag.model.job import NEXT_RUN
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason
from spinrag.store.census.write import server_of
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue, states

PICKED = -1  # as a priority
BUSY_HOSTS = 100  # spare pages are picked until this many hosts have work
CANDIDATES = 50  # of a host; if none is on a server that answers, the host is done
LULL_SECONDS = 2  # after this, a new server that is slow to answer holds up no spare pages

_SPARES = f"""(SELECT id, url FROM urls WHERE host = ? AND reason = 'surveyed' AND kind = 'page'
               ORDER BY priority, id LIMIT {CANDIDATES}) AS spares"""


class SurveyScheduler(Scheduler):
    is_exhaustive = False

    def __init__(self, delay: float) -> None:
        self._lull = LULL_SECONDS + delay
        self._domains = DomainQuota()
        self._quiet_at = 0.0

    def priority_of(self, url: str, text: str, unproductive: int) -> int:
        return outlink_priority(url, text)

    def after_commit(self, db: Database, hosts: Collection[str]) -> Collection[str]:
        """Sift the queues of `hosts`. Return the hosts that got a spare page."""
        now = time.monotonic()
        if self._sift(db, hosts) or not self._quiet_at:
            self._quiet_at = now + self._lull
        busy = db.value(
            "SELECT count(*) FROM (SELECT 1 FROM hosts WHERE waiting LIMIT ?) AS busy", BUSY_HOSTS
        )
        return () if busy and now < self._quiet_at else _pick_spares(db, BUSY_HOSTS - busy)

    def _sift(self, db: Database, hosts: Collection[str]) -> bool:
        """Whether there was a new server."""
        names = [(host,) for host in hosts]
        rows = db.with_values(
            f"""SELECT id, url, host, via, trail FROM urls
                WHERE host IN ({{values}}) AND due < {NEXT_RUN}
                  AND priority != {PICKED} AND kind = 'page' AND visit IS NULL
                ORDER BY priority, id""",
            names,
        )
        new = _servers_where(db, "NOT is_picked", [row[1] for row in rows])
        picks = {}
        for id, url, host, via, trail in rows:
            server = server_of(url)
            is_moved_within = via == "redirect" and host_of(trail.rpartition(" ")[2]) == host
            if via == "seed" or is_moved_within or (server in new and self._domains.admit(host)):
                picks[id] = server
            new.discard(server)
        _pick(db, picks)
        set_aside = db.with_values(
            f"""UPDATE urls SET {states.skip(Reason.SURVEYED)}
                WHERE host IN ({{values}}) AND due < {NEXT_RUN}
                  AND priority != {PICKED} AND visit IS NULL
                RETURNING host""",
            names,
        )
        db.with_values(
            f"""UPDATE hosts SET has_spares = TRUE
                WHERE name IN ({{values}}) AND spares_picked < {SPARE_PAGES}""",
            list(set(set_aside)),
        )
        db.with_values(  # an error is an answer too, so a retry would count nothing new
            f"""UPDATE urls SET {states.DEFER}
                WHERE host IN ({{values}}) AND due < {NEXT_RUN} AND attempts > 0""",
            names,
        )
        queue.update_host_flags(db, hosts)
        return bool(picks)


def _pick_spares(db: Database, wanted: int) -> list[str]:
    """The best page of each of so many idle hosts, those first that have had the fewest."""
    woken: list[str] = []
    while len(woken) < wanted:  # each round wakes a host, or finds it done
        rows = db.rows(
            """SELECT name FROM hosts WHERE has_spares AND NOT waiting AND parked_reason = ''
               ORDER BY spares_picked, id LIMIT ?""",
            wanted - len(woken),
        )
        if not rows:
            break
        spares = {host: db.rows_at_once("id, url", _SPARES, host) for (host,) in rows}
        willing = _servers_where(
            db,
            "NOT is_picked OR (status < 500 AND status != 429)",
            [url for found in spares.values() for _, url in found],
        )
        best = {
            host: next(((id, url) for id, url in found if server_of(url) in willing), None)
            for host, found in spares.items()
        }
        _pick(db, {id: server_of(url) for id, url in filter(None, best.values())})
        db.with_values(
            f"""WITH turn (name, picked) AS ({{values}})
                UPDATE hosts SET waiting = picked,
                                 spares_picked = spares_picked + iif(picked, 1, 0),
                                 has_spares = picked AND spares_picked + 1 < {SPARE_PAGES}
                FROM turn WHERE hosts.name = turn.name""",
            [(host, page is not None) for host, page in best.items()],
        )
        woken += [host for host, page in best.items() if page]
    return woken


def _servers_where(db: Database, condition: str, urls: list[str]) -> set[str]:
    rows = db.with_values(
        f"SELECT origin FROM servers WHERE origin IN ({{values}}) AND ({condition})",
        [(server,) for server in set(map(server_of, urls))],
    )
    return {origin for (origin,) in rows}


def _pick(db: Database, servers_by_url: dict[int, str]) -> None:
    db.with_values(
        f"UPDATE urls SET {states.QUEUE}, priority = {PICKED} WHERE id IN ({{values}})",
        [(id,) for id in servers_by_url],
    )
    db.with_values(
        "UPDATE servers SET is_picked = TRUE WHERE origin IN ({values})",
        [(server,) for server in servers_by_url.values()],
    )
