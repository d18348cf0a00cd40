"""Gathers what a recrawl writes in addition to its batch, so that it takes few statements."""

import json
from collections import defaultdict
from dataclasses import replace

from spinrag.model.change import FindingStatus
from spinrag.model.job import NEXT_RUN, Job, Purpose
from spinrag.model.visit import Outcome, Visit
from spinrag.policy.recrawl.placeholder_pages import TextSketch
from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import states
from spinrag.store.recrawl import changes, pending, runs
from spinrag.store.recrawl.changes import Difference, UnreviewedFinding
from spinrag.store.recrawl.compare import StoredPage
from spinrag.store.recrawl.pending import NewPending
from spinrag.store.write.batch import Batch, UrlUpdate

_PREVIOUS_CONFIRMATION = """
    urls {sqlite:CROSS} JOIN checks ON checks.url = urls.id
    {sqlite:CROSS} JOIN visits AS previous ON previous.id = checks.visit
    WHERE urls.id IN ({values}) AND checks.visit > urls.visit AND previous.content IS NULL
      AND EXISTS (SELECT 1 FROM visits AS later
                  WHERE later.url = urls.id AND later.id > previous.id)"""


class RecrawlWrites:
    """The rows that a recrawl writes with one batch.

    The transaction of the batch calls `before_batch`, `after_batch` and `before_commit` in turn.
    """

    def __init__(self, db: Database, batch: Batch) -> None:
        self._db = db
        self._batch = batch
        self.recrawl: int = db.value("SELECT max(id) FROM recrawls")
        self.pending_urls: set[str] = set()
        self.stale: list[Row] = []
        self.confirmed: list[Row] = []  # the URLs that were found unchanged
        self.unrevised: list[Row] = []  # the URLs whose new content exports like their old one
        self.due_ids: list[int] = []
        self.relisted: list[Row] = []  # the URLs that their listing names again
        self.unlisted: set[int] = set()
        self.forbidden: list[int] = []  # pending URLs that need not wait, as robots.txt hides them
        self.snippet_limits: list[Row] = []
        self.revised: list[UnreviewedFinding] = []
        self.withdrawn_urls: list[str] = []
        self.failures: list[tuple[str, str, str]] = []  # URL, reason and detail
        self._done: set[int] = set()
        self._dues: list[Row] = []
        self._histories: list[Row] = []
        self._pending: list[NewPending] = []
        self._held_captures: list[str] = []
        self._no_longer_pending: list[int] = []
        self._found = defaultdict[FindingStatus, list[Difference]](list)
        self._revisions: list[Row] = []
        self._checked = 0

    def mark_done(self, job: Job) -> None:
        self._done.add(job.id)

    def count_checked(self, job: Job, stored: StoredPage) -> None:
        self._checked += stored.recrawl != self.recrawl
        self.mark_done(job)

    def retry(self, job: Job, due: float, attempts: int) -> None:
        self._dues.append((job.id, due, attempts, job.purpose.value))

    def finish(self, job: Job, is_stale: bool, is_pending: bool = False) -> None:
        """Take a URL out of the queue, and leave its row as it is otherwise."""
        self.mark_done(job)
        self.end_second_request(job, is_stale)
        if not (is_pending or is_stale):
            self._no_longer_pending.append(job.id)

    def end_second_request(self, job: Job, is_stale: bool) -> None:
        self._dues.append((job.id, None, 0, ""))
        if is_stale:
            self.stale.append((job.id,))

    def leave_queued(self, job: Job) -> None:
        self.mark_done(job)
        self._dues.append((job.id, NEXT_RUN, 0, Purpose.RECRAWL.value))

    def add_history(
        self, job: Job, visit: Visit, stored: StoredPage, has_changed: bool, is_accepted: bool
    ) -> None:
        """Add a visit to the history of a page. If accepted, its validators are sent next."""
        if stored.response:
            history = runs.history_of(stored.history)
            history = history.after(visit.at - stored.response.at, has_changed)
            self._histories.append((job.id, json.dumps(history), is_accepted))

    def postpone(
        self, outcome: Outcome, symptom: Symptom, fingerprint: str, sketch: TextSketch | None
    ) -> None:
        job, visit = outcome.job, outcome.visit
        self.add_pending(NewPending(job.url, symptom, UrlUpdate.of(outcome), fingerprint, sketch))
        if visit and job.purpose is not Purpose.CHECK:
            self._batch.add_response(job, replace(visit, content=None))
            if visit.exchange:
                self._held_captures.append(job.url)

    def add_pending(self, response: NewPending) -> None:
        self._pending.append(response)
        self.pending_urls.add(response.url)

    def add_finding(self, difference: Difference, is_pending: bool = False) -> None:
        status = FindingStatus.WAITING if is_pending else FindingStatus.ACCEPTED
        self._found[status].append(difference)

    def before_batch(self) -> None:
        """Write what the links and entries of the batch must already see."""
        db = self._db
        db.with_values(f"UPDATE urls SET {states.RELIST} WHERE id IN ({{values}})", self.relisted)
        self._write_dues([row for row in self._dues if row[1] is None])
        pending.drop(db, self._no_longer_pending)
        pending.add(db, self.recrawl, self._pending)
        self._revisions = db.with_values(
            """SELECT revisions.url, sequence FROM revisions JOIN urls ON urls.id = revisions.url
               WHERE revisions.url IN ({values}) AND {sqlite:+}state = 'indexed'""",
            self.unrevised,
        )

    def after_batch(self) -> None:
        db = self._db
        self._write_dues([row for row in self._dues if row[1] is not None])
        db.with_values(
            f"UPDATE urls SET recrawl = {self.recrawl} WHERE id IN ({{values}})",
            [(id,) for id in self._done],
        )
        self._drop_previous_confirmations()
        self._restore_revisions()
        self._write_histories()
        self._write_snippet_limits()
        runs.mark_stale(db, self.stale)
        runs.mark_due(db, self.due_ids)
        pending.mark_captures(db, self._held_captures, is_held=True)
        changes.withdraw(db, self.withdrawn_urls)
        for status, found in self._found.items():
            changes.add(db, self.recrawl, status, found)
        changes.revise(db, self.revised)
        pending.accept(db, self.forbidden, self._batch.recrawled[0].job.purpose is Purpose.CHECK)

    def before_commit(self) -> None:
        """Add to the counts of the recrawl. All workers write this row, so it comes last."""
        sql = """UPDATE recrawls SET checked = checked + ?, unanswered = unanswered + ?,
                                     trouble = iif(trouble = '', ?, trouble)
                 WHERE id = ?"""
        example = json.dumps(self.failures[0]) if self.failures else ""
        self._db.run(sql, self._checked, len(self.failures), example, self.recrawl)

    def _drop_previous_confirmations(self) -> None:
        """Keep only the latest of the visits in a row that found a URL unchanged.

        Call it after the new visits are written, and before `checks` points to them.
        """
        # A confirmation may have made the first capture of a page. The page's visit records that.
        self._db.with_values(
            f"""UPDATE visits SET archived = TRUE WHERE NOT archived AND (id, size) IN (
                    SELECT urls.visit, previous.size FROM {_PREVIOUS_CONFIRMATION}
                       AND previous.archived AND previous.status BETWEEN 200 AND 299)""",
            self.confirmed,
        )
        sql = f"DELETE FROM visits WHERE id IN (SELECT previous.id FROM {_PREVIOUS_CONFIRMATION})"
        self._db.with_values(sql, self.confirmed)

    def _restore_revisions(self) -> None:
        """Undo what a trigger has logged, so that a new sidebar is no news to `export --since`."""
        self._db.with_values(
            """WITH old AS ({values:url, sequence INTEGER})
               UPDATE revisions SET sequence = old.sequence FROM old JOIN urls ON urls.id = old.url
               WHERE revisions.url = old.url AND {sqlite:+}state = 'indexed'""",
            self._revisions,
        )
        self._db.with_values(  # in a shared transaction, the entry has not yet reached the log
            """DELETE FROM unnumbered WHERE log = 'revisions' AND url IN (
                   SELECT id FROM urls WHERE id IN ({values}) AND {sqlite:+}state = 'indexed')
               {postgres:AND writer = txid_current()}""",
            [row[:1] for row in self._revisions],
        )

    def _write_dues(self, rows: list[Row]) -> None:
        self._db.with_values(
            """WITH next AS ({values:id, due REAL, attempts, purpose})
               UPDATE urls SET (due, attempts, purpose) = (next.due, next.attempts, next.purpose)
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
            self.snippet_limits,
        )
        self._db.with_values(
            "INSERT INTO changes (url) {values}", [row[:1] for row in self.snippet_limits]
        )
