"""Picking the URLs that a survey fetches."""

from collections import Counter
from collections.abc import Collection

from spinrag.extensions.survey.priority import EXTRA_PAGES, SERVERS_PER_DOMAIN
from spinrag.model.job import NEXT_RUN
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason
from spinrag.policy.urls.scope import domain_of
from spinrag.store.census.write import server_of
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue, states
from spinrag.store.write import extension_state

STATE_NAME = "survey"
"""The counts of this run are stored under this name, so that all workers share them.

Each registered domain has the number of new servers that it has brought.
"""
_ROUNDS = "rounds of picks"  # No domain has this name.

PICKED = -1  # This priority marks a picked URL.
CANDIDATES = 50  # A host is done if none of this many pages is on a server that answers.

_SKIPPED_PAGES = f"""(SELECT id, url FROM urls
                     WHERE host = ? AND reason = 'surveyed' AND kind = 'page'
                     ORDER BY priority, id LIMIT {CANDIDATES}) AS skipped"""


def count_busy_hosts(db: Database, limit: int) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM hosts WHERE waiting LIMIT ?) AS busy"
    return int(db.value(sql, limit))


def count_rounds(db: Database) -> int:
    """Return how often the workers have picked new servers in this run."""
    return int(extension_state.get(db, STATE_NAME, _ROUNDS) or 0)


def pick_new_servers(db: Database, hosts: Collection[str]) -> None:
    """Pick the first page of each new server, and skip the rest."""
    names = [(host,) for host in hosts]
    rows = db.with_values(
        f"""SELECT id, url, host, via, redirects FROM urls
            WHERE host IN ({{values}}) AND due < {NEXT_RUN}
              AND priority != {PICKED} AND kind = 'page' AND visit IS NULL
            ORDER BY priority, id""",
        names,
    )
    new = _servers_where(db, "NOT is_picked", [row[1] for row in rows])
    domains = {domain_of(host_of(server)) for server in new}
    counts, picks = _load_counts(db, [*domains, _ROUNDS] if rows else []), {}
    for id, url, host, via, redirects in rows:
        server = server_of(url)
        is_moved_within = via == "redirect" and host_of(redirects.rpartition(" ")[2]) == host
        if via == "seed" or is_moved_within:
            picks[id] = server
        elif server in new:
            counts[domain := domain_of(host)] += 1
            if counts[domain] <= SERVERS_PER_DOMAIN:
                picks[id] = server
        new.discard(server)
    _pick(db, picks)
    if picks:
        counts[_ROUNDS] += 1
        extension_state.save(db, [(STATE_NAME, key, str(n)) for key, n in counts.items()])
    set_aside = db.with_values(
        f"""UPDATE urls SET {states.skip(Reason.SURVEYED)}
            WHERE host IN ({{values}}) AND due < {NEXT_RUN}
              AND priority != {PICKED} AND visit IS NULL
            RETURNING host""",
        names,
    )
    db.with_values(
        f"""UPDATE hosts SET has_spares = TRUE
            WHERE name IN ({{values}}) AND spares_picked < {EXTRA_PAGES}""",
        list(set(set_aside)),
    )
    db.with_values(  # An error is an answer too, so a retry would count nothing new.
        f"""UPDATE urls SET {states.DEFER}
            WHERE host IN ({{values}}) AND due < {NEXT_RUN} AND attempts > 0""",
        names,
    )
    queue.update_host_flags(db, hosts)


def _load_counts(db: Database, keys: Collection[str]) -> Counter[str]:
    saved = extension_state.get_many(db, STATE_NAME, keys)
    return Counter({key: int(value) for key, value in saved.items()})


def pick_extra_pages(db: Database, wanted: int) -> list[str]:
    """Queue the best page of `wanted` idle hosts, those with the fewest so far first."""
    resumed: list[str] = []
    while len(resumed) < wanted:  # Each round gives a host work, or finds it done.
        rows = db.rows(
            """SELECT name FROM hosts WHERE has_spares AND NOT waiting AND suspended_reason = ''
               ORDER BY spares_picked, id LIMIT ?""",
            wanted - len(resumed),
        )
        if not rows:
            break
        skipped = {host: db.rows_at_once("id, url", _SKIPPED_PAGES, host) for (host,) in rows}
        answering = _servers_where(
            db,
            "NOT is_picked OR (status < 500 AND status != 429)",
            [url for found in skipped.values() for _, url in found],
        )
        best = {
            host: next(((id, url) for id, url in found if server_of(url) in answering), None)
            for host, found in skipped.items()
        }
        _pick(db, {id: server_of(url) for id, url in filter(None, best.values())})
        db.with_values(
            f"""WITH turn (name, picked) AS ({{values}})
                UPDATE hosts SET waiting = picked,
                                 spares_picked = spares_picked + iif(picked, 1, 0),
                                 has_spares = picked AND spares_picked + 1 < {EXTRA_PAGES}
                FROM turn WHERE hosts.name = turn.name""",
            [(host, page is not None) for host, page in best.items()],
        )
        resumed += [host for host, page in best.items() if page]
    return resumed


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
