"""What the outcomes of a recrawl write beside their batch, gathered into a few statements."""

import json
from collections import defaultdict
from dataclasses import replace

from spinrag.model.change import FindingStatus
from spinrag.model.job import NEXT_RUN, Job, Purpose
from spinrag.model.verdict import Verdict
from spinrag.model.visit import Outcome, Visit
from spinrag.policy.recrawl.placeholder_pages import TextSketch
from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import states
from spinrag.store.recrawl import changes, confirmations, pending, runs
from spinrag.store.recrawl.changes import Difference, Unjudged
from spinrag.store.recrawl.compare import StoredPage
from spinrag.store.recrawl.pending import NewPending
from spinrag.store.write.batch import Batch, UrlUpdate


class RecrawlWrites:
    def __init__(self, db: Database, batch: Batch) -> None:
        self._db = db
        self._batch = batch
        self.recrawl: int = db.value("SELECT max(id) FROM recrawls") if batch.revisits else 0
        self.pending_urls: set[str] = set()
        self.stale: list[Row] = []
        self.confirmed: list[Row] = []
        """The ids of the URLs that were found unchanged."""
        self.urged: list[int] = []
        self.relisted: list[Row] = []
        """The ids of URLs that their listing names again."""
        self.unlisted: set[int] = set()
        self.forbidden: list[int] = []
        """The ids of pending URLs that need not wait, as robots.txt hides them."""
        self._asked: list[Job] = []
        self._dues: list[Row] = []
        self._histories: list[Row] = []
        self._snippet_limits: list[Row] = []
        self._pending: list[NewPending] = []
        self._held_captures: list[str] = []
        self._settled: list[int] = []
        self._found = defaultdict[FindingStatus, list[Difference]](list)
        self._revised: list[Unjudged] = []
        self._withdrawn: list[str] = []
        self._checked = 0
        self._troubles: list[tuple[str, str, str]] = []

    def mark_asked(self, job: Job) -> None:
        self._asked.append(job)

    def count_checked(self, job: Job, stored: StoredPage) -> None:
        self._checked += stored.recrawl != self.recrawl
        self.mark_asked(job)

    def count_unanswered(self, job: Job, verdict: Verdict) -> None:
        self._troubles.append((job.url, verdict.reason, verdict.detail))

    def retry(self, job: Job, due: float, attempts: int) -> None:
        self._dues.append((job.id, due, attempts, job.purpose.value))

    def finish(self, job: Job, is_stale: bool, is_pending: bool = False) -> None:
        """Take a URL out of the queue, and leave its row as it is otherwise."""
        self.mark_asked(job)
        self.end_second_request(job, is_stale)
        if not (is_pending or is_stale):
            self._settled.append(job.id)

    def end_second_request(self, job: Job, is_stale: bool) -> None:
        self._dues.append((job.id, None, 0, ""))
        if is_stale:
            self.stale.append((job.id,))

    def leave_queued(self, job: Job) -> None:
        self.mark_asked(job)
        self._dues.append((job.id, NEXT_RUN, 0, Purpose.RECRAWL.value))

    def learn(
        self, job: Job, visit: Visit, stored: StoredPage, has_changed: bool, is_accepted: bool
    ) -> None:
        """Add a visit to the history of a page. If it is accepted, its validators are the next."""
        if stored.answer:
            history = runs.history_of(stored.history)
            history = history.after(visit.at - stored.answer.at, has_changed)
            self._histories.append((job.id, json.dumps(history), is_accepted))

    def limit_snippets(self, job: Job, visit: Visit) -> None:
        self._snippet_limits.append((job.id, visit.snippet_limit, visit.robots_header))

    def postpone(
        self, outcome: Outcome, symptom: Symptom, fingerprint: str, sketch: TextSketch | None
    ) -> None:
        job, visit = outcome.job, outcome.visit
        self.add_pending(NewPending(job.url, symptom, UrlUpdate.of(outcome), fingerprint, sketch))
        if visit and job.purpose is not Purpose.CHECK:
            self._batch.add_answer(job, replace(visit, content=None))
            if visit.exchange:
                self._held_captures.append(job.url)

    def add_pending(self, answer: NewPending) -> None:
        self._pending.append(answer)
        self.pending_urls.add(answer.url)

    def find(self, difference: Difference, status: FindingStatus) -> None:
        self._found[status].append(difference)

    def withdraw_finding(self, job: Job) -> None:
        self._withdrawn.append(job.url)

    def revise(self, finding: Unjudged) -> None:
        self._revised.append(finding)

    def before_batch(self) -> None:
        """Write what the links and items of the batch must already see."""
        db = self._db
        db.with_values(f"UPDATE urls SET {states.RELIST} WHERE id IN ({{values}})", self.relisted)
        self._write_dues([row for row in self._dues if row[1] is None])
        pending.drop(db, self._settled)
        pending.add(db, self.recrawl, self._pending)

    def after_batch(self) -> None:
        if not self._batch.revisits:
            return
        db = self._db
        self._write_dues([row for row in self._dues if row[1] is not None])
        db.with_values(
            f"UPDATE urls SET recrawl = {self.recrawl} WHERE id IN ({{values}})",
            list({(job.id,) for job in self._asked}),
        )
        confirmations.drop_superseded(db, self.confirmed)
        self._write_histories()
        self._write_snippet_limits()
        runs.mark_stale(db, self.stale)
        runs.mark_due(db, self.urged)
        pending.mark_captures(db, self._held_captures, is_held=True)
        changes.withdraw(db, self._withdrawn)
        for status, found in self._found.items():
            changes.add(db, self.recrawl, status, found)
        changes.revise(db, self._revised)
        pending.accept(db, self.forbidden, self._batch.revisits[0].job.purpose is Purpose.CHECK)
        db.run(
            """UPDATE recrawls SET checked = checked + ?, unanswered = unanswered + ?,
                                   trouble = iif(trouble = '', ?, trouble)
               WHERE id = ?""",
            *(self._checked, len(self._troubles)),
            json.dumps(self._troubles[0]) if self._troubles else "",
            self.recrawl,
        )

    def _write_dues(self, rows: list[Row]) -> None:
        self._db.with_values(
            """WITH next AS ({values:id, due REAL, attempts, errand})
               UPDATE urls SET (due, attempts, errand) = (next.due, next.attempts, next.errand)
               FROM next WHERE urls.id = next.id""",
            rows,
        )

    def _write_histories(self) -> None:
        self._db.with_values(
            """WITH seen (url, history, is_accepted) AS ({values})
               INSERT INTO checks (url, visit, history)
               SELECT url, iif(is_accepted, (SELECT max(id) FROM visits WHERE url = seen.url), 0),
                      history
               FROM seen WHERE TRUE
               ON CONFLICT (url) DO UPDATE
               SET visit = {greatest}(checks.visit, excluded.visit), history = excluded.history,
                   is_stale = FALSE""",
            self._histories,
            key_columns=1,
        )

    def _write_snippet_limits(self) -> None:
        self._db.with_values(
            """WITH new AS ({values:id, snippet_limit INTEGER, robots_header})
               UPDATE visits
               SET robots_header = new.robots_header,
                   snippet_limit = iif(visits.snippet_limit < new.snippet_limit,
                                       visits.snippet_limit,
                                       coalesce(new.snippet_limit, visits.snippet_limit))
               FROM new JOIN urls ON urls.id = new.id WHERE visits.id = urls.visit""",
            self._snippet_limits,
        )
        self._db.with_values(
            "INSERT INTO changes (url) {values}", [row[:1] for row in self._snippet_limits]
        )
