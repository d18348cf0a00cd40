"""Judging stored refusals again, after options have changed or a scope has grown."""

from dataclasses import replace

from spinrag.policy.admission import Admission
from spinrag.store import second_chances, settings
from spinrag.store.database import Database


def rejudge(db: Database) -> bool:
    """Bring the refusals in line with the seeds. False if they already were."""
    version = settings.seeds_version(db)
    if settings.recall(db, "judged_version") == version:
        return False
    admission = Admission(settings.load_seeds(db))
    for refusals in second_chances.refusals(db):
        rulings = []
        for job, before in refusals:
            verdict, seed = admission.judge(job.url, job.kind, job.via, job.depth, job.seed)
            if verdict != before:
                rulings.append((replace(job, seed=seed), verdict))
        with db.transaction():
            second_chances.overrule(db, rulings)
    settings.remember(db, "judged_version", version)
    return True
