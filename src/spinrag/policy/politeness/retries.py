"""Decides whether a failed fetch is tried again soon, in a later run, or never."""

from dataclasses import replace

from spinrag.model.job import NEXT_RUN, Job
from spinrag.model.network.response import Failure, Response
from spinrag.model.verdict import Reason, State
from spinrag.model.visit import Outcome, Visit

FIRST_BACKOFF_SECONDS = 1  # doubles with each attempt

# The failures that may be temporary, and how many attempts one run makes.
_ATTEMPTS = {
    Reason.SERVER_ERROR: 4,
    Reason.DISCONNECTED: 4,
    Reason.RATE_LIMITED: 5,
    Reason.TIMEOUT: 2,
    Reason.BLOCKED: 1,
    Reason.LOGIN: 1,
}
_REASONS = {
    401: Reason.LOGIN,
    403: Reason.BLOCKED,
    404: Reason.NOT_FOUND,
    408: Reason.SERVER_ERROR,
    410: Reason.NOT_FOUND,
    429: Reason.RATE_LIMITED,
    501: Reason.HTTP_ERROR,
    503: Reason.RATE_LIMITED,
}


def failure_of(response: Response) -> Failure:
    """Return the failure for a status that is neither a success nor a redirect."""
    status = response.status
    other = Reason.SERVER_ERROR if 500 <= status < 600 else Reason.HTTP_ERROR
    return Failure(_REASONS.get(status, other), response.status_text)


def after_failure(job: Job, failure: Failure, visit: Visit) -> Outcome:
    reason, attempts = failure.reason, job.attempts + 1
    if reason is Reason.PRIVATE_ADDRESS:
        return Outcome(job, failure.verdict(State.SKIPPED))
    if reason not in _ATTEMPTS:
        return Outcome(job, failure.verdict(State.FAILED), visit)
    if attempts < _ATTEMPTS[reason]:
        due = visit.at + FIRST_BACKOFF_SECONDS * 2**job.attempts
        return Outcome(job, failure.verdict(State.QUEUED), visit, due, attempts)
    detail = failure.detail + (f", after {attempts} attempts" if attempts > 1 else "")
    return Outcome(job, replace(failure, detail=detail).verdict(State.FAILED), visit, NEXT_RUN)
