"""Judging stored refusals again, after options have changed or a scope has grown."""

from dataclasses import replace

from spinrag.model.verdict import Reason, State
from spinrag.policy.admission import Admission
from spinrag.store import second_chances, settings
from spinrag.store.database import Database

_NOT_OURS = (Reason.LINKS_ONLY, Reason.CHECKED, Reason.IMPORTED, Reason.SORT_LINK, Reason.OFF_TOPIC)
"""These wait for another command, or for a better link."""


def rejudge(db: Database) -> bool:
    """Bring the refusals in line with the seeds. False if they already were."""
    version = settings.seeds_version(db)
    if settings.recall(db, "judged_version") == version:
        return False
    options = settings.load_options(db)
    admission, is_survey = Admission(settings.load_seeds(db), options.archive), options.survey
    for refusals in second_chances.refusals(db):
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
            second_chances.overrule(db, rulings)
            second_chances.relist(db, listed)
    settings.remember(db, "judged_version", version)
    return True
