"""Applying the options to what is stored, after they have changed or a scope has grown."""

from dataclasses import replace

from spinrag.model.verdict import Reason, State
from spinrag.policy.urls.filter import UrlFilter
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.write import hiding

_NOT_OURS = (
    Reason.LINKS_ONLY,
    Reason.CHECKED,
    Reason.IMPORTED,
    Reason.SORT_LINK,
    Reason.OFF_TOPIC,
    Reason.UNLINKED,
)
"""These wait for another command, or for a better link."""
_OUT_OF_REACH = (Reason.SCOPE, Reason.EXCLUDED, Reason.NOT_INCLUDED, Reason.DEPTH)
_MUST_REFILTER = "must_refilter"


def demand_refilter(db: Database) -> None:
    """Have the next `rejudge` look at the pages that were fetched too, also after a kill."""
    settings.remember(db, _MUST_REFILTER, True)


def refilter_skipped(db: Database) -> bool:
    """Bring the stored verdicts in line with the seeds. Return False if they already were."""
    version, must_refilter = settings.seeds_version(db), settings.recall(db, _MUST_REFILTER)
    if settings.recall(db, "judged_version") == version and not must_refilter:
        return False
    options = settings.load_options(db)
    admission = UrlFilter(settings.load_seeds(db), options.archive)
    if must_refilter:
        _hide_what_is_out_of_reach(db, admission)
    _judge_refusals(db, admission, options.survey)
    with db.transaction():
        hiding.restore(db)
        settings.remember(db, "judged_version", version)
        settings.remember(db, _MUST_REFILTER, False)
    return True


def _hide_what_is_out_of_reach(db: Database, admission: UrlFilter) -> None:
    for jobs in hiding.visited(db):
        verdicts = (
            (job.id, admission.judge(job.url, job.kind, job.via, job.depth, job.seed)[0])
            for job in jobs
        )
        refused = [(id, verdict) for id, verdict in verdicts if verdict.reason in _OUT_OF_REACH]
        with db.transaction():
            hiding.hide(db, refused)


def _judge_refusals(db: Database, admission: UrlFilter, is_survey: bool) -> None:
    for refusals in requeue.refusals(db):
        rulings, listed = [], []
        for job, before, has_name in refusals:
            verdict, seed = admission.judge(job.url, job.kind, job.via, job.depth, job.seed)
            if is_survey and before.reason is Reason.SURVEYED and verdict.state is State.QUEUED:
                continue
            stays_unread = verdict.state is State.NOTED or before.reason is Reason.TOO_LARGE
            if before.reason in _NOT_OURS:
                continue
            if (
                before.state is State.INDEXED
                and stays_unread
                and verdict.state is not State.SKIPPED
            ):
                continue
            if verdict != before:
                if has_name and verdict.state is State.NOTED:  # robots.txt has yet to be asked
                    listed.append(job.id)
                rulings.append((replace(job, seed=seed), verdict))
        with db.transaction():
            requeue.update_verdicts(db, rulings)
            requeue.relist(db, listed)
