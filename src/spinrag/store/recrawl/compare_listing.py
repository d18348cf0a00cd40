"""Compares an FTP listing or a Gopher menu with the entries that it had before."""

from functools import cached_property

from spinrag.model.change import ChangeKind
from spinrag.model.job import ListedEntry, Purpose
from spinrag.model.schemes.ftp import is_folder
from spinrag.model.url import is_web
from spinrag.model.verdict import Flag, Reason, State
from spinrag.model.visit import Outcome
from spinrag.policy.recrawl.change_detection import is_same_time
from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store.db.database import Database
from spinrag.store.read.listed_files import to_datetime
from spinrag.store.recrawl import changes
from spinrag.store.recrawl.changes import Difference
from spinrag.store.recrawl.pending import NewPending
from spinrag.store.recrawl.writes import RecrawlWrites
from spinrag.store.write.batch import Batch, UrlUpdate

_NAMED = "name IS NOT NULL AND state != 'gone' AND (findable OR reason = 'links-only')"


class ListingDiff:
    """This compares the listings of one batch. A dropped entry is pending, as after a 404."""

    def __init__(self, db: Database, batch: Batch, writes: RecrawlWrites) -> None:
        self._db = db
        self._batch = batch
        self._writes = writes

    @cached_property
    def _hidden_by_robots(self) -> set[str]:
        return {link.url for link in self._batch.links if link.verdict.reason is Reason.ROBOTS}

    def compare(self, outcome: Outcome, is_gone: bool = False) -> bool:
        """Return whether `outcome` is about a listing whose entries have changed."""
        job, verdict = outcome.job, outcome.verdict
        if is_web(job.url):
            return False
        may_store = job.purpose is not Purpose.CHECK
        listed = {entry.url: entry for entry in self._batch.recrawled_listings.get(job.id, ())}
        differs = self._compare_listed(listed, may_store)
        is_forbidden = verdict.reason is Reason.ROBOTS
        is_whole = verdict.state is State.INDEXED and verdict.flag is not Flag.PARTIAL
        if is_whole or is_gone or is_forbidden or verdict.reason is Reason.LINKS_ONLY:
            sql = f"SELECT id, url FROM urls WHERE parent = ? AND {_NAMED}"
            for id, url in self._db.rows(sql, job.id):
                if url not in listed:
                    differs = True
                    is_hidden = is_forbidden or url in self._hidden_by_robots
                    self._unlist(id, is_folder(job.url), is_hidden)
                    self._writes.stale.append((job.id,))  # in case that is held back
        if may_store:
            self._batch.apply_entries(job, list(listed.values()))
        return differs

    def _compare_listed(self, listed: dict[str, ListedEntry], may_store: bool) -> bool:
        rows = self._db.with_values(
            """SELECT url, id, reason, findable, visit IS NOT NULL, listed_size, listed_time
               FROM urls WHERE url IN ({values})""",
            [(url,) for url in listed],
        )
        known, writes, has_changed = {row[0]: row[1:] for row in rows}, self._writes, False
        for url, entry in listed.items():
            id, reason, is_findable, is_visited, size, time = known.get(url, (None, "", 0, 0, 0, 0))
            differs = size != entry.size or not is_same_time(time, entry.modified)
            if reason == Reason.FORGOTTEN:
                continue
            if reason == Reason.UNLISTED and may_store:
                writes.relisted.append((id,))
            elif is_visited and differs:
                writes.due_ids.append(id)
                has_changed = True
            if entry.unread and not is_findable:
                writes.add_finding(Difference(url, ChangeKind.ADDED))
                has_changed = True
            elif entry.unread and differs and not is_visited:
                detail = f"{_facts(size, time)} became {_facts(entry.size, entry.modified)}"
                writes.add_finding(Difference(url, ChangeKind.CHANGED, detail=detail))
                has_changed = True
        return has_changed

    def _unlist(self, id: int, is_in_folder: bool, is_forbidden: bool) -> None:
        """Make an entry pending, with all beneath it. A menu's entry may be in another menu."""
        self._batch.is_exclusive = True  # a menu's entry may also be on another host
        rows = self._db.rows(
            f"""WITH RECURSIVE tree (id) AS (
                    SELECT CAST(? AS BIGINT)
                    UNION SELECT urls.id FROM urls JOIN tree ON parent = tree.id
                    WHERE name IS NOT NULL AND url {{glob:ftp*}} AND ?)
                SELECT id, url, kind, content, visit IS NOT NULL FROM urls
                WHERE id IN (SELECT id FROM tree) AND {_NAMED}""",
            id,
            is_in_folder,
        )
        writes = self._writes
        for id, url, kind, content, is_visited in rows:
            if is_visited and not is_in_folder:
                writes.due_ids.append(id)
                continue
            update = UrlUpdate(id, kind, State.GONE.value, Reason.UNLISTED.value, "")
            writes.unlisted.add(id)
            writes.add_pending(NewPending(url, Symptom.MISSING, update))
            writes.add_finding(changes.gone(url, content, Reason.UNLISTED), is_pending=True)
            if is_forbidden:
                writes.forbidden.append(id)


def _facts(size: int | None, time: float | None) -> str:
    facts = [] if size is None else [f"{size:,} bytes"]
    facts += [] if time is None else [f"{to_datetime(time):%Y-%m-%d %H:%M}"]
    return " of ".join(facts) or "unknown"
