"""Holding an FTP listing or a Gopher menu against what it said before."""

from dataclasses import dataclass, field

from spinrag.model.change import Change
from spinrag.model.ftp import is_folder
from spinrag.model.job import Errand, Listed
from spinrag.model.url import is_web
from spinrag.model.verdict import Reason, State
from spinrag.model.visit import Outcome
from spinrag.policy.changes import is_same_time
from spinrag.store import recrawls
from spinrag.store.batch import Batch, elect
from spinrag.store.database import Database, Row
from spinrag.store.names import moment_of

_NAMED = "name IS NOT NULL AND state != 'gone' AND (findable OR reason = 'links-only')"
_UNLISTED = f"{Reason.UNLISTED}: its folder or menu no longer lists it"


@dataclass(slots=True)
class Relisting:
    findings: list[Row] = field(default_factory=list)
    _gone: dict[int, None] = field(default_factory=dict)
    _returned: list[Row] = field(default_factory=list)
    _urged: list[int] = field(default_factory=list)

    def compare(self, db: Database, batch: Batch, outcome: Outcome, change: Change | None) -> bool:
        """Whether a listing, if that is what `outcome` is about, names other things than it did."""
        job = outcome.job
        if is_web(job.url):
            return False
        before = len(self.findings) + len(self._urged)
        takes_in = job.errand is not Errand.CHECK
        listed = {item.url: item for item in batch.relisted.get(job.id, ())}
        self._compare_listed(db, listed, takes_in)
        is_whole = outcome.verdict.state is State.INDEXED and not outcome.verdict.detail
        if (
            is_whole
            or outcome.verdict.reason in (Reason.EMPTY, Reason.LINKS_ONLY)
            or (change is Change.GONE and outcome.verdict.state is not State.REDIRECT)
        ):
            children = db.rows(f"SELECT id, url FROM urls WHERE parent = ? AND {_NAMED}", job.id)
            for id, url in children:
                if url not in listed:
                    self._unlist(db, id, is_folder(job.url), takes_in)
        if takes_in:
            batch.take_in_items(job, list(listed.values()))
        return len(self.findings) + len(self._urged) > before

    def _compare_listed(self, db: Database, listed: dict[str, Listed], takes_in: bool) -> None:
        rows = db.with_values(
            """SELECT url, id, reason, findable, visit IS NOT NULL, listed_size, listed_time
               FROM urls WHERE url IN ({values})""",
            [(url,) for url in listed],
        )
        known = {row[0]: row[1:] for row in rows}
        for url, item in listed.items():
            id, reason, is_found, is_visited, size, time = known.get(url, (None, "", 0, 0, 0, 0))
            differs = size != item.size or not is_same_time(time, item.modified)
            if reason == Reason.FORGOTTEN:
                continue
            if reason == Reason.UNLISTED and takes_in:
                self._returned.append((id,))
            elif is_visited and differs:
                self._urged.append(id)
            if item.unread and not is_found:
                self.findings.append((url, Change.ADDED.value, None, None, ""))
            elif item.unread and differs and not is_visited:
                detail = f"{_facts(size, time)} became {_facts(item.size, item.modified)}"
                self.findings.append((url, Change.CHANGED.value, None, None, detail))

    def _unlist(self, db: Database, id: int, is_in_folder: bool, takes_in: bool) -> None:
        """A folder takes all beneath it along. What a menu drops may stand in another."""
        rows = db.rows(
            f"""WITH RECURSIVE tree (id) AS (
                    SELECT CAST(? AS BIGINT)
                    UNION SELECT urls.id FROM urls JOIN tree ON parent = tree.id
                    WHERE name IS NOT NULL AND url GLOB 'ftp*' AND ?)
                SELECT id, url, content, visit IS NOT NULL FROM urls
                WHERE id IN (SELECT id FROM tree) AND {_NAMED}""",
            *(id, is_in_folder),
        )
        for id, url, content, is_visited in rows:
            if is_visited and not is_in_folder:
                self._urged.append(id)
                continue
            self.findings.append((url, Change.GONE.value, content, None, _UNLISTED))
            if takes_in:
                self._gone[id] = None

    def write_first(self, db: Database) -> None:
        """What has come back is to be taken for new."""
        db.with_values(
            """UPDATE urls SET state = 'noted', reason = '', visit = NULL, name = NULL
               WHERE id IN ({values})""",
            self._returned,
        )

    def write(self, db: Database) -> None:
        ids = [(id,) for id in self._gone]
        held = db.with_values("SELECT content FROM urls WHERE id IN ({values})", ids)
        db.with_values(
            """UPDATE urls SET state = 'gone', reason = 'unlisted', detail = '', content = NULL,
                               due = NULL, errand = ''
               WHERE id IN ({values})""",
            ids,
        )
        elect(db, held)
        recrawls.urge(db, self._urged)


def _facts(size: int | None, time: float | None) -> str:
    facts = [] if size is None else [f"{size:,} bytes"]
    facts += [] if time is None else [f"{moment_of(time):%Y-%m-%d %H:%M}"]
    return " of ".join(facts) or "unknown"
