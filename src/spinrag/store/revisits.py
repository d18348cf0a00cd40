"""What a recrawl does with each outcome.

| The outcome                               | The stored page | The URL                        |
|-------------------------------------------|-----------------|--------------------------------|
| Not modified, or the same text and links  | stays           | is done, and its history grows |
| A fault, or a doubtful answer             | stays           | is retried, or due next time   |
| A refusal by an option                    | stays           | is done                        |
| Anything else                             | is replaced     | is done, and its history grows |
| The same, under --check-only              | stays           | is due next time               |

So an unchanged page costs the index nothing, and neither does one whose server is down.
"""

import json
import time
from dataclasses import replace

from spinrag.model.change import Change
from spinrag.model.job import NEXT_RUN, Errand, Job, Kind
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome, Visit
from spinrag.policy.changes import NOT_MODIFIED, is_fault, is_missing, is_present
from spinrag.store import recrawls
from spinrag.store.batch import Batch
from spinrag.store.comparison import Comparison, Stored
from spinrag.store.database import Database, Row
from spinrag.store.relisting import Relisting

_LATEST = "(SELECT max(id) FROM recrawls)"
_STAND_IN = "a notice, a blank or a temporary redirect stands in its place"


class Revisits:
    """Made outside the transaction of its batch, and written inside it."""

    def __init__(self, db: Database, batch: Batch) -> None:
        self._db = db
        self._batch = batch
        self._relisting = Relisting()
        self._findings: list[Row] = []
        self._checks: list[Row] = []
        self._dues: list[Row] = []
        self._stale: list[Row] = []
        self._doubted: list[Row] = []
        self._checked = 0
        self._troubles: list[tuple[str, str, str]] = []
        comparison = Comparison(db, batch.revisits)
        for outcome in batch.revisits:
            self._settle(outcome, comparison.stored[outcome.job.id], comparison)

    def _settle(self, outcome: Outcome, stored: Stored, comparison: Comparison) -> None:
        job, visit = outcome.job, outcome.visit
        if visit and outcome.verdict is NOT_MODIFIED:
            if visit.noarchive and not stored.noarchive:  # a second attempt asks for all of it
                self._dues.append((job.id, visit.at, job.attempts + 1, job.errand.value))
            else:
                self._confirm(job, _completed(visit, stored), stored)
        elif is_fault(outcome, stored.verdict):
            self._after_fault(outcome, stored)
        elif comparison.is_doubtful(outcome):
            self._troubles.append((job.url, "", _STAND_IN))
            self._doubted.append((job.id, visit and visit.content and visit.content.digest))
            self._leave(job, stored)
        elif twin := comparison.namesake_of(outcome):
            self._batch.take_in(Outcome(job, Verdict(State.DUPLICATE, Reason.IDENTICAL, twin)))
        else:
            self._after_answer(outcome, stored, comparison.change_in(outcome))

    def _after_answer(self, outcome: Outcome, stored: Stored, change: Change | None) -> None:
        job, verdict, visit = outcome.job, outcome.verdict, outcome.visit
        lists_others = self._relisting.compare(self._db, self._batch, outcome, change)
        has_changed = lists_others or bool(change)
        if change and job.kind is Kind.PAGE:
            self._report(outcome, stored, change)
        if visit and stored.answer and not has_changed and stored.stands_for(outcome, visit):
            self._confirm(job, visit, stored)
        elif job.errand is Errand.CHECK:
            self._checked += visit is not None
            self._leave(job, stored)
        else:
            was_there = is_present(stored.verdict) or stored.verdict.state is State.GONE
            if was_there and is_missing(verdict):
                outcome = replace(outcome, verdict=replace(verdict, state=State.GONE))
            self._batch.take_in(outcome)
            if visit:
                self._learn(job, visit, stored, has_changed)

    def _after_fault(self, outcome: Outcome, stored: Stored) -> None:
        job, verdict, visit, due = outcome.job, outcome.verdict, outcome.visit, outcome.due
        is_retry = due is not None and due < NEXT_RUN
        was_tried = bool(due or visit) or verdict.reason is Reason.PRIVATE_ADDRESS
        if was_tried and not is_retry and verdict.reason is not stored.verdict.reason:
            self._troubles.append((job.url, verdict.reason, verdict.detail))
        if stored.verdict.state in (State.QUEUED, State.FAILED):  # there is nothing to lose
            self._batch.take_in(outcome)
            return
        if visit and job.errand is not Errand.CHECK:
            self._batch.add_visit(job, replace(visit, links=(), content=None))
        if was_tried and not is_retry:
            self._leave(job, stored)
        else:
            self._dues.append((job.id, due, outcome.attempts, job.errand.value * is_retry))

    def _report(self, outcome: Outcome, stored: Stored, change: Change) -> None:
        content, verdict = outcome.visit and outcome.visit.content, outcome.verdict
        detail = f"{verdict.reason}: {verdict.detail}" if change is Change.GONE else ""
        new = content.digest if content else None
        self._findings.append((outcome.job.url, change.value, stored.content, new, detail))
        if content:  # for the diff, also if nothing is taken in
            self._batch.add_content(content)

    def _confirm(self, job: Job, visit: Visit, stored: Stored) -> None:
        if job.errand is Errand.CHECK or visit.noarchive:
            was_archived = bool(stored.answer and stored.answer.was_archived)
            visit = replace(visit, exchange=None, was_archived=was_archived)
        self._batch.add_visit(job, replace(visit, links=(), content=None))
        self._learn(job, visit, stored, has_changed=False)
        self._dues.append((job.id, None, 0, ""))

    def _leave(self, job: Job, stored: Stored) -> None:
        """To the next recrawl. One that was never visited has to stay queued for that."""
        if stored.answer:
            self._stale.append((job.id,))
            self._dues.append((job.id, None, 0, ""))
            return
        if not is_present(stored.verdict):
            self._batch.take_in(Outcome(job, Verdict(State.NOTED, Reason.CHECKED)))
        self._dues.append((job.id, NEXT_RUN, 0, Errand.RECRAWL.value))

    def _learn(self, job: Job, visit: Visit, stored: Stored, has_changed: bool) -> None:
        self._checked += 1
        if stored.answer:
            elapsed = max(visit.at - stored.answer.at, 0.001)
            history = recrawls.history_of(stored.history).after(elapsed, has_changed)
            self._checks.append((job.id, json.dumps(history)))

    def write_first(self) -> None:
        """Before the batch."""
        self._relisting.write_first(self._db)

    def write(self) -> None:
        db, now = self._db, time.time()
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
               INSERT INTO checks (url, visit, history)
               SELECT url, (SELECT max(id) FROM visits WHERE url = seen.url), history
               FROM seen WHERE TRUE
               ON CONFLICT (url) DO UPDATE SET (visit, history, is_stale, doubted_at) =
                                               (excluded.visit, excluded.history, FALSE, NULL)""",
            self._checks,
        )
        taken_in = db.with_values(  # before there were enough of them to doubt it
            f"""SELECT urls.id FROM findings JOIN urls USING (url)
                WHERE new IN ({{values}}) AND recrawl = {_LATEST}""",
            list({(digest,) for _, digest in self._doubted if digest}),
        )
        recrawls.mark_stale(db, self._stale + taken_in)
        db.with_values(
            f"UPDATE checks SET doubted_at = coalesce(doubted_at, {now}) WHERE url IN ({{values}})",
            [row[:1] for row in self._doubted],
        )
        db.with_values(
            f"""WITH found (url, kind, old, new, detail) AS ({{values}})
                INSERT INTO findings (recrawl, at, url, kind, old, new, detail)
                SELECT {_LATEST}, {now}, * FROM found WHERE TRUE ON CONFLICT DO NOTHING""",
            self._findings + self._relisting.findings,
        )
        db.run(
            f"""UPDATE recrawls SET checked = checked + ?, unanswered = unanswered + ?,
                                    trouble = iif(trouble = '', ?, trouble)
                WHERE id = {_LATEST}""",
            *(self._checked, len(self._troubles)),
            json.dumps(self._troubles[0]) if self._troubles else "",
        )


def _completed(not_modified: Visit, stored: Stored) -> Visit:
    """A 304 need not repeat what the page said of itself."""
    answer = stored.answer or not_modified
    return replace(
        not_modified,
        etag=not_modified.etag or answer.etag,
        last_modified=not_modified.last_modified or answer.last_modified,
        was_archived=answer.was_archived,
        noarchive=bool(stored.noarchive),
    )
