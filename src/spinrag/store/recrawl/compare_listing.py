"""Holding an FTP listing or a Gopher menu against what it said before."""

from functools import cached_property

from spinrag.model.change import ChangeKind, FindingStatus
from spinrag.model.job import ListedEntry, Purpose
from spinrag.model.schemes.ftp import is_folder
from spinrag.model.url import is_web
from spinrag.model.verdict import Flag, Reason, State
from spinrag.model.visit import Outcome
from spinrag.policy.recrawl.change_detection import is_same_time
from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store.db.database import Database
from spinrag.store.read.listed_files import moment_of
from spinrag.store.recrawl.changes import Difference
from spinrag.store.recrawl.pending import NewPending
from spinrag.store.recrawl.writes import RecrawlWrites
from spinrag.store.write.batch import Batch, UrlUpdate

_NAMED = "name IS NOT NULL AND state != 'gone' AND (findable OR reason = 'links-only')"
_UNLISTED = f"{Reason.UNLISTED}: its folder or menu no longer lists it"


class ListingDiff:
    """The listings of one batch. What one no longer names is pending, as after a 404."""

    def __init__(self, db: Database, batch: Batch, writes: RecrawlWrites) -> None:
        self._db = db
        self._batch = batch
        self._writes = writes

    @cached_property
    def _hidden_by_robots(self) -> set[str]:
        return {s.url for s in self._batch.links if s.verdict.reason is Reason.ROBOTS}

    def compare(self, outcome: Outcome, is_lost: bool = False) -> bool:
        """Whether a listing, if that is what `outcome` is about, names other things than it did."""
        job, verdict = outcome.job, outcome.verdict
        if is_web(job.url):
            return False
        takes_in = job.purpose is not Purpose.CHECK
        listed = {item.url: item for item in self._batch.relisted.get(job.id, ())}
        differs = self._compare_listed(listed, takes_in)
        is_forbidden = verdict.reason is Reason.ROBOTS
        is_whole = verdict.state is State.INDEXED and verdict.flag is not Flag.PARTIAL
        if is_whole or is_lost or is_forbidden or verdict.reason is Reason.LINKS_ONLY:
            sql = f"SELECT id, url FROM urls WHERE parent = ? AND {_NAMED}"
            for id, url in self._db.rows(sql, job.id):
                if url not in listed:
                    differs = True
                    self._unlist(
                        id, is_folder(job.url), is_forbidden or url in self._hidden_by_robots
                    )
                    self._writes.stale.append((job.id,))  # in case that is held back
        if takes_in:
            self._batch.apply_entries(job, list(listed.values()))
        return differs

    def _compare_listed(self, listed: dict[str, ListedEntry], takes_in: bool) -> bool:
        rows = self._db.with_values(
            """SELECT url, id, reason, findable, visit IS NOT NULL, listed_size, listed_time
               FROM urls WHERE url IN ({values})""",
            [(url,) for url in listed],
        )
        known, writes, has_news = {row[0]: row[1:] for row in rows}, self._writes, False
        for url, item in listed.items():
            id, reason, is_found, is_visited, size, time = known.get(url, (None, "", 0, 0, 0, 0))
            differs = size != item.size or not is_same_time(time, item.modified)
            if reason == Reason.FORGOTTEN:
                continue
            if reason == Reason.UNLISTED and takes_in:
                writes.relisted.append((id,))
            elif is_visited and differs:
                writes.urged.append(id)
                has_news = True
            if item.unread and not is_found:
                writes.find(Difference(url, ChangeKind.ADDED), FindingStatus.ACCEPTED)
                has_news = True
            elif item.unread and differs and not is_visited:
                detail = f"{_facts(size, time)} became {_facts(item.size, item.modified)}"
                writes.find(
                    Difference(url, ChangeKind.CHANGED, detail=detail), FindingStatus.ACCEPTED
                )
                has_news = True
        return has_news

    def _unlist(self, id: int, is_in_folder: bool, is_forbidden: bool) -> None:
        """A folder takes all beneath it along. What a menu drops may stand in another."""
        rows = self._db.rows(
            f"""WITH RECURSIVE tree (id) AS (
                    SELECT CAST(? AS BIGINT)
                    UNION SELECT urls.id FROM urls JOIN tree ON parent = tree.id
                    WHERE name IS NOT NULL AND url {{glob:ftp*}} AND ?)
                SELECT id, url, kind, content, visit IS NOT NULL FROM urls
                WHERE id IN (SELECT id FROM tree) AND {_NAMED}""",
            *(id, is_in_folder),
        )
        writes = self._writes
        for id, url, kind, content, is_visited in rows:
            if is_visited and not is_in_folder:
                writes.urged.append(id)
                continue
            update = UrlUpdate(id, kind, State.GONE.value, Reason.UNLISTED.value, "")
            writes.unlisted.add(id)
            writes.add_pending(NewPending(url, Symptom.MISSING, update))
            gone = Difference(url, ChangeKind.GONE, content, detail=_UNLISTED)
            writes.find(gone, FindingStatus.WAITING)
            if is_forbidden:
                writes.forbidden.append(id)


def _facts(size: int | None, time: float | None) -> str:
    facts = [] if size is None else [f"{size:,} bytes"]
    facts += [] if time is None else [f"{moment_of(time):%Y-%m-%d %H:%M}"]
    return " of ".join(facts) or "unknown"
