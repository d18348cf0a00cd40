"""Decides what a recrawl stores of each outcome. The review later decides what is reported.

| The outcome                                    | The stored page                     |
|------------------------------------------------|-------------------------------------|
| Not modified, or nothing new                   | stays, and its history grows        |
| A minor edit, a new page, a new Disallow       | is replaced                         |
| Any other difference, or a server failure      | stays while the response is pending |
| No request, as an option or a block forbids it | stays                               |

Under --check-only nothing is replaced, and a page that differs is due in the next recrawl.
"""

import time
from dataclasses import replace

from spinrag.model.change import ChangeKind
from spinrag.model.job import NEXT_RUN, Job, JobKind, Purpose, Via
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome, Visit, body_part
from spinrag.policy.recrawl import noise
from spinrag.policy.recrawl.change_detection import NOT_MODIFIED, is_missing, is_present
from spinrag.policy.recrawl.site_failures import Symptom, symptom_of_failure
from spinrag.policy.robots.meta_tags import only_limits_snippets
from spinrag.store.db.database import Database
from spinrag.store.recrawl import changes, pending
from spinrag.store.recrawl.changes import Difference, UnreviewedFinding
from spinrag.store.recrawl.compare import Comparison, StoredPage
from spinrag.store.recrawl.compare_listing import ListingDiff
from spinrag.store.recrawl.writes import RecrawlWrites
from spinrag.store.write.batch import Batch

_EXPIRED = Verdict(State.FETCHED, Reason.NOINDEX, "the date in its unavailable_after has passed")
_NO_CONNECTION = (
    Reason.DNS,
    Reason.UNREACHABLE,
    Reason.TLS,
    Reason.CERTIFICATE,
    Reason.ROBOTS_UNREACHABLE,
)


class RecrawlWriter:
    """Compares the recrawled outcomes of a batch with the store, and decides what to write.

    Create it outside the transaction of the batch, and run its `writes` inside that.
    """

    def __init__(self, db: Database, batch: Batch) -> None:
        self._db = db
        self._batch = batch
        self.writes = RecrawlWrites(db, batch)
        self._listings = ListingDiff(db, batch, self.writes)
        self._comparison = Comparison(db, batch.recrawled)
        retried = [outcome.job.url for outcome in batch.recrawled if outcome.job.attempts]
        first_findings = changes.unreviewed_by_url(db, retried)
        # New pages come last, as they may only repeat what has replaced the known ones.
        for outcome in sorted(batch.recrawled, key=lambda outcome: outcome.job.last is None):
            stored = self._comparison.stored[outcome.job.id]
            first = first_findings.get(outcome.job.url)
            if first and first.edits and stored.recrawl == self.writes.recrawl:
                self._after_second_request(outcome, first)
            else:
                self._apply(outcome, stored)

    def _apply(self, outcome: Outcome, stored: StoredPage) -> None:
        job, verdict, visit, writes = outcome.job, outcome.verdict, outcome.visit, self.writes
        is_unlisted = stored.pending_reason == Reason.UNLISTED
        if job.id in writes.unlisted or (is_unlisted and stored.pending_in == writes.recrawl):
            # Its listing has dropped it, which outweighs its own response.
            writes.finish(job, is_stale=False, is_pending=True)
            return
        if stored.pending_in:
            writes.withdrawn_urls.append(job.url)
        if outcome.due is not None and outcome.due < NEXT_RUN:
            self._retry(outcome, stored, outcome.due)
        elif visit and verdict is NOT_MODIFIED:
            self._after_not_modified(job, visit, stored)
        elif verdict.reason is Reason.ROBOTS:
            self._listings.compare(outcome)
            self._store(outcome, stored, None)
        elif symptom := symptom_of_failure(outcome, bool(stored.credentialed)):
            self._after_failure(outcome, stored, symptom)
        elif visit:
            self._after_page(outcome, visit, stored)

    def _retry(self, outcome: Outcome, stored: StoredPage, due: float) -> None:
        if stored.is_unread:
            self._batch.apply(outcome)
            return
        if outcome.visit and outcome.job.purpose is not Purpose.CHECK:
            self._batch.add_visit(outcome.job, replace(outcome.visit, links=(), content=None))
        self.writes.retry(outcome.job, due, outcome.attempts)

    def _after_not_modified(self, job: Job, visit: Visit, stored: StoredPage) -> None:
        """Handle a 304. The body is unchanged, but the X-Robots-Tag header may be new."""
        header, has_expired = visit.robots_header, stored.has_expired(visit.at)
        if header != stored.robots_header or has_expired:
            if has_expired or stored.robots_header or not only_limits_snippets(header):
                self.writes.retry(job, visit.at, job.attempts + 1)  # a retry is unconditional
                return
            if job.purpose is not Purpose.CHECK:
                self.writes.snippet_limits.append((job.id, visit.snippet_limit, header))
        response = stored.response or visit
        completed = replace(  # a 304 need not repeat what the page said of itself
            visit,
            etag=visit.etag or response.etag,
            last_modified=visit.last_modified or response.last_modified,
            was_archived=response.was_archived,
            noarchive=bool(stored.noarchive),
        )
        self._confirm(job, completed, stored)

    def _after_failure(self, outcome: Outcome, stored: StoredPage, symptom: Symptom) -> None:
        """Handle an error, a redirect, an empty page, or a refusal without a request."""
        job, verdict, visit = outcome.job, outcome.verdict, outcome.visit
        if stored.has_expired(time.time()):
            self._store(Outcome(job, _EXPIRED, visit), stored, None)
        elif symptom.is_fault:
            self._after_fault(outcome, stored, symptom)
        elif visit and self._comparison.is_unchanged(outcome, visit):
            self._confirm(job, visit, stored)
        else:
            needs_confirmation = symptom is not Symptom.MISSING and not stored.pending_in
            if is_present(stored.verdict) and not (needs_confirmation or symptom.is_redirect):
                self._listings.compare(outcome, is_gone=True)
            has_failed = is_missing(verdict) or verdict.state is State.FAILED
            if has_failed and (is_present(stored.verdict) or stored.verdict.state is State.GONE):
                outcome = Outcome(job, replace(verdict, state=State.GONE), visit)
            self._store(outcome, stored, symptom if stored.is_worth_keeping else None)

    def _after_fault(self, outcome: Outcome, stored: StoredPage, symptom: Symptom) -> None:
        job, verdict, visit = outcome.job, outcome.verdict, outcome.visit
        was_tried = bool(outcome.due or visit) or verdict.reason is Reason.PRIVATE_ADDRESS
        is_ours = verdict.reason is Reason.EXTENSION_ERROR  # it says nothing about the site
        if was_tried and not is_ours and verdict.reason is not stored.verdict.reason:
            self.writes.failures.append((job.url, verdict.reason, verdict.detail))
        if stored.is_unread:
            self._batch.apply(outcome)
            self.writes.mark_done(job)
        elif (
            stored.is_worth_keeping and not is_ours and (visit or verdict.reason in _NO_CONNECTION)
        ):
            state = State.GONE if is_present(stored.verdict) else State.FAILED
            self._store(Outcome(job, replace(verdict, state=state), visit), stored, symptom)
        else:
            self.writes.finish(job, is_stale=was_tried and stored.is_worth_keeping)

    def _after_page(self, outcome: Outcome, visit: Visit, stored: StoredPage) -> None:
        job, comparison = outcome.job, self._comparison
        if original := comparison.duplicate_by_path(outcome):
            verdict = Verdict(State.DUPLICATE, Reason.IDENTICAL, original, subject=original)
            self._batch.apply(Outcome(job, verdict))
            self.writes.count_checked(job, stored)
            return
        is_gone = is_present(stored.verdict) and not is_present(outcome.verdict)
        lists_others = self._listings.compare(outcome, is_gone)
        if not lists_others and comparison.is_unchanged(outcome, visit):
            self._confirm(job, visit, stored)
            return
        symptom = comparison.symptom_of(outcome, visit)
        if visit.content and not stored.response and self._may_be_placeholder(job):
            symptom = Symptom.REPLACED
        self._store(outcome, stored, symptom)

    def _may_be_placeholder(self, job: Job) -> bool:
        """Return whether a new page is known only from a redirect or a pending response."""
        is_in_batch = job.referrer in self.writes.pending_urls
        return job.via is Via.REDIRECT or is_in_batch or pending.has_url(self._db, job.referrer)

    def _confirm(self, job: Job, visit: Visit, stored: StoredPage) -> None:
        if job.purpose is Purpose.CHECK or visit.noarchive:
            was_archived = bool(stored.response and stored.response.was_archived)
            visit = replace(visit, exchange=None, was_archived=was_archived)
        elif visit.exchange and stored.response and stored.response.was_archived:
            visit = replace(visit, exchange=replace(visit.exchange, only_if_changed=True))
        self._batch.add_visit(job, replace(visit, links=(), content=None))
        self.writes.confirmed.append((job.id,))
        self.writes.count_checked(job, stored)
        self.writes.add_history(job, visit, stored, has_changed=False, is_accepted=True)
        self.writes.finish(job, is_stale=False)

    def _store(self, outcome: Outcome, stored: StoredPage, symptom: Symptom | None) -> None:
        """Let an outcome replace what is stored. With a `symptom`, make it pending instead."""
        job, visit, writes = outcome.job, outcome.visit, self.writes
        is_check = job.purpose is Purpose.CHECK
        difference = self._difference(outcome, stored) if job.kind is JobKind.PAGE else None
        if difference:
            writes.add_finding(difference, is_pending=bool(symptom))
        if visit and visit.content and (difference or symptom):
            self._batch.add_content(visit.content)  # for the diff, also if it is never accepted
        if visit and not (symptom and symptom.is_fault):
            writes.count_checked(job, stored)
            if not is_check and (not symptom or symptom is Symptom.REPLACED):
                writes.add_history(job, visit, stored, bool(difference), is_accepted=not symptom)
        if symptom:
            fingerprint, sketch = self._comparison.signature_of(outcome)
            writes.postpone(outcome, symptom, fingerprint, sketch)
        if not (symptom or is_check):
            if not difference and stored.content and visit and visit.content:
                if self._comparison.exports_alike(stored.content, visit.content, job.url):
                    writes.unrevised.append((job.id,))
            self._batch.apply(outcome)
            writes.mark_done(job)
        elif stored.response or stored.verdict.state is State.SKIPPED:
            writes.finish(job, is_stale=not symptom, is_pending=bool(symptom))
        else:  # it was never visited, so it has to stay queued for the next recrawl
            if is_check and not is_present(stored.verdict):
                self._batch.apply(Outcome(job, Verdict(State.NOTED, Reason.CHECKED)))
            writes.leave_queued(job)

    def _difference(self, outcome: Outcome, stored: StoredPage) -> Difference | None:
        """Return what a reader would find added, changed or gone."""
        url, verdict, visit = outcome.job.url, outcome.verdict, outcome.visit
        new = visit.content if visit else None
        if is_present(stored.verdict) != is_present(verdict):
            if is_present(verdict):
                fields = self._comparison.field_changes(url, None, new) if new else {}
                return Difference(
                    url, ChangeKind.ADDED, None, new.digest if new else None, fields=fields
                )
            return changes.gone(url, stored.content, verdict.reason, verdict.detail)
        if not (visit and is_present(verdict)):
            return None
        if not (stored.content and new):
            if verdict.reason is Reason.COPIED:
                differs = self._comparison.is_another_file(outcome)
            else:
                differs = not stored.has_links_of(visit)
            return Difference(url, ChangeKind.CHANGED, stored.content) if differs else None
        if body_part(stored.content) == body_part(new.digest):  # only an extension may differ
            return None
        old = self._comparison.content(stored.content)
        fields = self._comparison.field_changes(url, old, new)
        before, after = self._comparison.versions(url, old, new)
        before, after = before.beside(after), after.beside(before)
        if before == after and not fields:
            return None
        edits = noise.edits_between(before, after) + noise.field_edits(fields)
        if scheme_for(url).serves_files or _is_another_static_file(visit, stored):
            edits = noise.as_stable(edits)
        link_diff = noise.link_diff(before, after)
        return Difference(
            url, ChangeKind.CHANGED, old.digest, new.digest, "", edits, link_diff, fields
        )

    def _after_second_request(self, outcome: Outcome, first: UnreviewedFinding) -> None:
        """Learn which edits of a page are volatile, and keep the newer response."""
        job, comparison = outcome.job, self._comparison
        again = outcome.visit and outcome.visit.content
        revised = first._replace(edits=noise.as_stable(first.edits))
        is_stored = False
        if again and first.old and first.new and again.digest != first.new:
            contents = (comparison.content(first.old), comparison.content(first.new), again)
            old, new, newer = comparison.versions(job.url, *contents)
            if noise.is_same_page(old, new, newer):
                edits = noise.edits_between(old.beside(new), new.beside(old), newer.beside(old))
                fields = comparison.field_changes(job.url, contents[0], again)
                edits += noise.field_edits(fields)
                revised = first._replace(new=again.digest, edits=edits, fields=fields)
                self._batch.add_content(again)
                is_stored = job.purpose is not Purpose.CHECK
        self.writes.revised.append(revised)
        if is_stored:
            self._batch.apply(outcome)
        else:
            self.writes.end_second_request(job, is_stale=not again or again.digest != first.new)


def _is_another_static_file(visit: Visit, stored: StoredPage) -> bool:
    """Return whether there is an ETag and a new date, as for a changed static file."""
    old_date = stored.response and stored.response.last_modified
    return bool(visit.etag) and visit.last_modified not in ("", old_date)
