"""Holding what a recrawl brings against what is stored.

Only what differs goes on as an outcome. So an unchanged page costs the index nothing, and neither
does a page whose server is down.
"""

import json
import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from spinrag.model.change import Change
from spinrag.model.job import NEXT_RUN, Errand, Kind
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome, Visit
from spinrag.policy.changes import NOT_MODIFIED, is_inconclusive, is_missing, is_present, is_same
from spinrag.store import catalog, recrawls
from spinrag.store.archive import captures
from spinrag.store.batch import Batch
from spinrag.store.database import Database, Row
from spinrag.store.packing import link_lines, unpack
from spinrag.store.queue import LAST_ANSWER
from spinrag.store.relisting import Relisting


class _Terms(NamedTuple):
    snippet_limit: int | None
    credentialed: bool
    noarchive: bool


class _Stored(NamedTuple):
    verdict: Verdict
    content: bytes | None
    history: str | None
    links: bytes | None
    terms: _Terms
    answer: Visit | None
    """The latest that said anything about the page."""


@dataclass(slots=True)
class Revisits:
    """Made outside the transaction, and written inside it, after the batch."""

    _db: Database
    _batch: Batch
    _findings: list[Row] = field(default_factory=list)
    _checks: list[Row] = field(default_factory=list)
    _dues: list[Row] = field(default_factory=list)
    _stale: list[Row] = field(default_factory=list)
    _relisting: Relisting = field(default_factory=Relisting)
    _checked: int = 0
    _unanswered: int = 0
    _trouble: str = ""

    def compare(self) -> None:
        stored = self._load()
        for outcome in self._batch.revisits:
            self._compare(outcome, stored[outcome.job.id])
        self._findings += self._relisting.findings

    def write_first(self) -> None:
        self._relisting.write_first(self._db)

    def write(self) -> None:
        db = self._db
        if not self._batch.revisits:
            return
        self._relisting.write(db)
        db.with_values(
            """WITH next (id, due, attempts, errand) AS ({values})
               UPDATE urls SET (due, attempts, errand) = (next.due, next.attempts, next.errand)
               FROM next WHERE urls.id = next.id""",
            self._dues,
        )
        db.with_values(
            """WITH seen (url, history) AS ({values})
               INSERT OR REPLACE INTO checks
               SELECT url, (SELECT max(id) FROM visits WHERE url = seen.url), history, 0
               FROM seen""",
            self._checks,
        )
        recrawls.mark_stale(db, self._stale)
        latest = "(SELECT max(id) FROM recrawls)"
        db.with_values(
            f"""INSERT INTO findings (recrawl, at, url, kind, old, new, detail)
                SELECT {latest}, {time.time()}, * FROM ({{values}})""",
            self._findings,
        )
        db.run(
            f"""UPDATE recrawls SET checked = checked + ?, unanswered = unanswered + ?,
                                    trouble = iif(trouble = '', ?, trouble)
                WHERE id = {latest}""",
            *(self._checked, self._unanswered, self._trouble),
        )

    def _load(self) -> dict[int, _Stored]:
        rows = self._db.with_values(
            f"""SELECT urls.id, state, reason, detail, urls.content, history, read.links,
                       read.snippet_limit, read.credentialed, read.noarchive,
                       answer.at, answer.etag, answer.last_modified, answer.archived
                FROM urls LEFT JOIN checks ON checks.url = urls.id
                LEFT JOIN visits AS read ON read.id = urls.visit
                LEFT JOIN visits AS answer ON answer.id = {LAST_ANSWER}
                WHERE urls.id IN ({{values}})""",
            [(outcome.job.id,) for outcome in self._batch.revisits],
        )
        return {row[0]: _stored(row[1:]) for row in rows}

    def _compare(self, outcome: Outcome, stored: _Stored) -> None:
        job, visit, answer = outcome.job, outcome.visit, stored.answer
        unseen_for = (visit.at if visit else time.time()) - answer.at if answer else 0
        if visit and outcome.verdict is NOT_MODIFIED:
            if visit.noarchive and not stored.terms.noarchive:  # a second attempt asks for all
                self._dues.append((job.id, visit.at, job.attempts + 1, job.errand.value))
            else:
                self._confirm(outcome, visit, stored)
        elif is_inconclusive(outcome, stored.verdict, unseen_for):
            self._wait(outcome, stored)
        else:
            change = self._change_in(outcome, stored)
            has_changed = self._relisting.compare(self._db, self._batch, outcome, change) or change
            if change and job.kind is Kind.PAGE:
                self._report(outcome, stored, change)
            if visit and answer and not has_changed and self._is_as_stored(outcome, visit, stored):
                self._confirm(outcome, visit, stored)
            else:
                self._take_in(outcome, stored, has_changed=bool(has_changed))

    def _change_in(self, outcome: Outcome, stored: _Stored) -> Change | None:
        was, is_now = is_present(stored.verdict), is_present(outcome.verdict)
        if was != is_now:
            return Change.GONE if was else Change.ADDED
        if not (was and (visit := outcome.visit)):
            return None
        if stored.content and visit.content:
            is_kept = stored.content == visit.content.digest or is_same(
                catalog.document(self._db, stored.content), visit.content.document
            )
        elif visit.exchange and outcome.verdict.reason is Reason.COPIED:
            copies = [c for c in captures.of_url(self._db, outcome.job.url) if c.status == 200]
            is_kept = not copies or copies[-1].digest == visit.exchange.digest
        else:
            is_kept = link_lines(visit.links) == unpack(stored.links or b"")
        return None if is_kept else Change.CHANGED

    def _is_as_stored(self, outcome: Outcome, visit: Visit, stored: _Stored) -> bool:
        now, before = outcome.verdict, stored.verdict
        if before.state is State.GONE:
            return is_missing(now)
        is_as_read = (visit.snippet_limit, visit.credentialed, visit.noarchive) == stored.terms
        is_same_fate = bool(visit.content and stored.content) or now == before
        has_same_links = link_lines(visit.links) == unpack(stored.links or b"")
        return is_as_read and is_same_fate and has_same_links

    def _report(self, outcome: Outcome, stored: _Stored, change: Change) -> None:
        content, verdict = outcome.visit and outcome.visit.content, outcome.verdict
        detail = f"{verdict.reason}: {verdict.detail}" if change is Change.GONE else ""
        new = content.digest if content else None
        self._findings.append((outcome.job.url, change.value, stored.content, new, detail))
        if content:  # for the diff, also if nothing is taken in
            self._batch.add_content(content)

    def _confirm(self, outcome: Outcome, visit: Visit, stored: _Stored) -> None:
        """The page stays as it is stored. A 304 need not repeat the validators."""
        if visit.status == 304 and (answer := stored.answer):
            visit = replace(
                visit,
                etag=visit.etag or answer.etag,
                last_modified=visit.last_modified or answer.last_modified,
                was_archived=answer.was_archived,
                noarchive=stored.terms.noarchive,
            )
        if outcome.job.errand is Errand.CHECK:
            was_archived = bool(stored.answer and stored.answer.was_archived)
            visit = replace(_uncopied(visit), was_archived=was_archived)
        self._batch.add_visit(outcome.job, replace(visit, links=(), content=None))
        self._learn(outcome, stored, has_changed=False)
        self._dues.append((outcome.job.id, None, 0, ""))

    def _take_in(self, outcome: Outcome, stored: _Stored, has_changed: bool) -> None:
        job, verdict = outcome.job, outcome.verdict
        if job.errand is Errand.CHECK:
            self._checked += outcome.visit is not None
            self._leave(outcome, stored, Verdict(State.NOTED, Reason.CHECKED))
            return
        if is_missing(verdict) and (
            is_present(stored.verdict) or stored.verdict.state is State.GONE
        ):
            outcome = replace(outcome, verdict=replace(verdict, state=State.GONE))
        self._batch.take_in(outcome)
        if outcome.visit:
            self._learn(outcome, stored, has_changed)

    def _wait(self, outcome: Outcome, stored: _Stored) -> None:
        job, due = outcome.job, outcome.due
        is_retry = due is not None and due < NEXT_RUN
        verdict, before = outcome.verdict, stored.verdict
        was_tried = due or outcome.visit or verdict.reason is Reason.PRIVATE_ADDRESS
        if was_tried and not is_retry and verdict.reason is not before.reason:
            self._unanswered += 1
            self._trouble = json.dumps([job.url, verdict.reason, verdict.detail])
        if stored.verdict.state in (State.QUEUED, State.FAILED):  # there is nothing to lose
            self._batch.take_in(outcome)
        elif is_retry:
            self._dues.append((job.id, due, outcome.attempts, job.errand.value))
            self._keep_copy(outcome)
        elif was_tried:
            self._keep_copy(outcome)
            self._leave(replace(outcome, visit=None), stored, stored.verdict)
        else:  # an option now keeps it out of the crawl, which says nothing against its text
            self._dues.append((job.id, None, 0, ""))

    def _keep_copy(self, outcome: Outcome) -> None:
        if outcome.visit and outcome.job.errand is not Errand.CHECK:
            self._batch.add_visit(outcome.job, replace(outcome.visit, links=(), content=None))

    def _leave(self, outcome: Outcome, stored: _Stored, if_new: Verdict) -> None:
        """To the next recrawl."""
        job = outcome.job
        if outcome.visit:
            _uncopied(outcome.visit)
        if stored.answer:
            self._stale.append((job.id,))
            self._dues.append((job.id, None, 0, ""))
        elif outcome.visit or is_present(stored.verdict):
            if not is_present(stored.verdict):
                self._batch.take_in(Outcome(job, if_new))
            self._dues.append((job.id, NEXT_RUN, 0, Errand.RECRAWL.value))
        else:
            self._batch.take_in(outcome)

    def _learn(self, outcome: Outcome, stored: _Stored, has_changed: bool) -> None:
        self._checked += 1
        if stored.answer and outcome.visit:
            elapsed = max(outcome.visit.at - stored.answer.at, 0.001)
            history = recrawls.history_of(stored.history).after(elapsed, has_changed)
            self._checks.append((outcome.job.id, json.dumps(history)))


def _stored(row: Row) -> _Stored:
    state, reason, detail, content, history, links, *terms, at, etag, date, archived = row
    answer = at and Visit(at, etag=etag, last_modified=date, was_archived=archived)
    verdict = Verdict(State(state), Reason(reason), detail)
    return _Stored(verdict, content, history, links, _Terms(*terms), answer)


def _uncopied(visit: Visit) -> Visit:
    if visit.exchange:
        visit.exchange.payload.close()
    return replace(visit, exchange=None)
