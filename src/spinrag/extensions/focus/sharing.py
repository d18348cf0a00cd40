"""What the workers of a focused crawl share through the store.

Each worker has its own copy of the models. It appends its training samples to a log, and trains on
those of the others. The harvest is counted in the store, and all workers follow one order of links.
Everything here runs in the transaction of a batch, which has the whole store.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from spinrag.extensions.focus.harvest_rate import STATE_NAME, HarvestStats, PageCount
from spinrag.extensions.focus.page_scorer import TrainingSample
from spinrag.store.db.database import Database
from spinrag.store.write import extension_state

KEPT_SAMPLES = 2_000  # A worker that falls further behind misses some.

_POSITION = "position"  # The saved models have been trained on the log up to here.
_BETWEEN = "extension_state WHERE extension = ? AND key > ? AND key < ?"


class SharedLearning(NamedTuple):
    """What a worker learns from the others at one commit."""

    harvest: HarvestStats
    samples: list[TrainingSample]


class SampleLog:
    """One worker's place in the log. A row's key counts the samples up to the end of that row."""

    def __init__(self, saved: Mapping[str, str]) -> None:
        self._position = int(saved.get(_POSITION, 0))

    def with_position(self, models: Mapping[str, str]) -> Mapping[str, str]:
        """Add to the models that are about to be saved where their next reader must go on."""
        return {**models, _POSITION: str(self._position)} if models else {}

    def exchange(
        self, db: Database, samples: Sequence[TrainingSample], counts: Sequence[PageCount]
    ) -> SharedLearning:
        theirs = self._read(db)
        if samples and db.value("SELECT count(*) FROM workers") > 1:
            self._append(db, samples)
        return SharedLearning(_add_to_harvest(db, counts), theirs)

    def _read(self, db: Database) -> list[TrainingSample]:
        sql = f"SELECT key, value FROM {_BETWEEN} ORDER BY key"
        rows = db.rows(sql, STATE_NAME, _key(self._position), "samples0")
        if rows:
            self._position = int(rows[-1][0].removeprefix("samples/"))
        return [TrainingSample(*sample) for _, text in rows for sample in json.loads(text)]

    def _append(self, db: Database, samples: Sequence[TrainingSample]) -> None:
        self._position += len(samples)
        extension_state.save(db, [(STATE_NAME, _key(self._position), json.dumps(samples))])
        oldest = _key(max(0, self._position - KEPT_SAMPLES))
        db.run(f"DELETE FROM {_BETWEEN}", STATE_NAME, "samples/", oldest)


def _key(position: int) -> str:
    return f"samples/{position:012}"


def _add_to_harvest(db: Database, counts: Sequence[PageCount]) -> HarvestStats:
    harvest = HarvestStats.parse(extension_state.get(db, STATE_NAME, "tally"))
    for count in counts:
        harvest.add(count)
    if counts:
        extension_state.save(db, [(STATE_NAME, "tally", str(harvest))])
    return harvest


def save_stalled_hosts(db: Database, worker: int, hosts: Collection[str]) -> None:
    """Tell the other workers which of this one's hosts they should not wait for."""
    extension_state.save(db, [(STATE_NAME, f"stalled/{worker}", " ".join(hosts))])


def forget_stalled_hosts(db: Database) -> None:
    db.run(f"DELETE FROM {_BETWEEN}", STATE_NAME, "stalled/", "stalled0")


def active_hosts_of_others(db: Database, worker: int) -> list[str] | None:
    """Return the other workers' hosts that make progress, or None while a worker is starting."""
    reports = db.rows(
        """SELECT value FROM workers
           LEFT JOIN extension_state ON extension = ? AND key = 'stalled/' || id WHERE id != ?""",
        STATE_NAME,
        worker,
    )
    if not reports:
        return []
    if (None,) in reports:
        return None
    stalled = {host for (hosts,) in reports for host in hosts.split()}
    owned = db.rows("SELECT name FROM hosts WHERE waiting AND owner != ?", worker)
    return [host for (host,) in owned if host not in stalled]
