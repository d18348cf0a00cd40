"""What a changed option means for the URLs that the store has already dealt with."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.refilter import demand_refilter
from spinrag.crawl.run.seeds import enqueue_first
from spinrag.extensions.ascend import queries as ascend_queries
from spinrag.extensions.render import queries as render_queries
from spinrag.model.job import Via
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.verdict import LIFTED_BY, Reason
from spinrag.store.archive.repair import disown_lost
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.recrawl import invalidate, runs


@dataclass(frozen=True, slots=True)
class OptionChange:
    before: Options
    after: Options
    names: frozenset[str]
    """Of the options that differ, those of the seeds included."""
    seeds: Sequence[Seed]
    mission: CrawlMode


def _fetch_examples(db: Database, change: OptionChange) -> None:
    if "like" in change.names:
        enqueue_first(db, change.after.like, Via.EXAMPLE, change.seeds[0])


def _ascend_anew(db: Database, change: OptionChange) -> None:
    if "ascend" in change.names:
        ascend_queries.start_over(db)


def _copy_what_has_no_copy(db: Database, change: OptionChange) -> None:
    is_changed = "archive" in change.names
    if change.after.archive and change.mission.may_copy and (disown_lost(db) or is_changed):
        runs.copy_all(db, time.time())


def _lift_refusals(db: Database, change: OptionChange) -> None:
    lifted = [reason for reason, names in LIFTED_BY.items() if change.names & set(names)]
    requeue.reopen(db, lifted)


def _look_for_forms(db: Database, change: OptionChange) -> None:
    if change.after.forms and change.names & {"forms", "max_depth", "scope"}:
        requeue.reread_entrances(db)


def _run_scripts(db: Database, change: OptionChange) -> None:
    render_queries.reopen(db, change.before, change.after)


def _refilter_stored_pages(db: Database, change: OptionChange) -> None:
    if change.names & {"scope", "include", "exclude", "max_depth", "ascend"}:
        demand_refilter(db)


def _read_robots_tags_anew(db: Database, change: OptionChange) -> None:
    if change.names & {"robot_name", "ignore_robots"}:
        invalidate.under_new_terms(db)
    if "robot_name" in change.names:
        requeue.reread_referrers(db, Reason.NOFOLLOW)


AMENDMENTS: Sequence[Callable[[Database, OptionChange], None]] = (
    _fetch_examples,
    _ascend_anew,
    _copy_what_has_no_copy,
    _lift_refusals,
    _look_for_forms,
    _run_scripts,
    _refilter_stored_pages,
    _read_robots_tags_anew,
)
"""They run in the transaction that stores the new options, so none is missed after a kill."""
