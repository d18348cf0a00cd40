"""Merging a command's seeds and options into what the collection remembers."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spinrag.crawl.run.credentials import with_logins
from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.option_changes import AMENDMENTS, OptionChange
from spinrag.crawl.run.refilter import refilter_skipped
from spinrag.crawl.run.seeds import enqueue_seeds, reconfigured
from spinrag.crawl.run.validate import check_limits
from spinrag.extensions.ascend.on_idle import afterthoughts
from spinrag.model.errors import UsageError
from spinrag.model.options import DECLARATIONS, Kept, Options, differences, only
from spinrag.model.seed import Seed
from spinrag.model.verdict import State
from spinrag.store import privacy, settings
from spinrag.store.archive.repair import truncate_uncommitted
from spinrag.store.archive.uploads import reclaim
from spinrag.store.db.database import Database
from spinrag.store.frontier import leases, requeue, workers
from spinrag.store.frontier.in_flight import recover_in_flight

if TYPE_CHECKING:
    from spinrag.extensions.backlinks import Candidates

# Beside the options that seeds keep. Saving the seeds again has their refusals judged again.
_CHANGE_REFUSALS = {"robot_name", "allow_network", "allow_trap", "archive", "survey"}


def merged_options(db: Database, given: Mapping[str, Any], drops_limits: bool) -> Options:
    options = settings.load_options(db)
    if drops_limits:
        stale = only(DECLARATIONS, Kept.UNTIL_NEW_SEEDS)
        options = replace(options, **{name: option.default for name, option in stale.items()})
    options = replace(
        options, **only(given, Kept.WITH_COLLECTION, Kept.UNTIL_NEW_SEEDS, Kept.NEVER)
    )
    check_limits(options, is_remembered="survey" not in given)
    return options


def begin_run(
    db: Database,
    urls: Sequence[str],
    given: Mapping[str, Any],
    options: Options,
    mission: CrawlMode,
    written: frozenset[str] = frozenset(),
) -> tuple[list[Seed], frozenset[str]]:
    """Make the store ready for workers. Only for the holder of the crawl lock.

    `written` holds those of `urls` whose scheme the user wrote.
    Returns the seeds that the command is about, and the origins that its credentials are for.
    """
    before = {seed.url: seed for seed in settings.load_seeds(db)}
    seeds = _seeds(before, urls, given, options, written)
    seeds, logins = with_logins(seeds, bool(urls), options, given)
    referrers = _referrers(db, seeds, options, mission)
    if any(seed.credentials for seed in seeds) or privacy.holds_private_content(db):
        privacy.make_private(db.folder)
    with db.transaction(is_alone=True):
        change = _remember(db, before, seeds, options, mission)
        _clear_up(db)
        enqueue_seeds(db, [seed for seed in seeds if seed.url not in before])
        requeue.retry(db, urls, [State.GONE])
        mission.begin(db, seeds, options)
        reclaim(db)
        if referrers:
            referrers.queue(db)
        for amend in AMENDMENTS:
            amend(db, change)
        requeue.begin_run(db)
    refilter_skipped(db)
    afterthoughts(db)
    return seeds, logins


def _seeds(
    before: dict[str, Seed],
    urls: Sequence[str],
    given: Mapping[str, Any],
    options: Options,
    written: frozenset[str],
) -> list[Seed]:
    seeds = reconfigured(before, urls, only(given, Kept.WITH_SEED), written)
    if options.survey and "scope" not in given:
        return [_unbounded(s) if "survey" in given or s.url not in before else s for s in seeds]
    return seeds


def _unbounded(seed: Seed) -> Seed:
    return replace(seed, options=replace(seed.options, scope="any"))


def _referrers(
    db: Database, seeds: list[Seed], options: Options, mission: CrawlMode
) -> "Candidates | None":
    """Outside the transaction, as the sources can take long to read."""
    if not options.backlinks:
        return None
    if not mission.is_crawl:
        raise UsageError("--backlinks goes with `crawl` alone")
    from spinrag.extensions.backlinks import gather

    return gather(db, options.backlinks, seeds)


def _remember(
    db: Database, before: dict[str, Seed], seeds: list[Seed], options: Options, mission: CrawlMode
) -> OptionChange:
    stored = settings.load_options(db)
    changed = differences(stored, options)
    for seed in seeds:
        changed |= differences(before.get(seed.url, seed).options, seed.options)
    if "archive" in changed and not mission.may_copy:
        raise UsageError("--check-only keeps no copies, so it cannot change --archive")
    limits = {name: getattr(stored, name) for name in only(DECLARATIONS, Kept.UNTIL_NEW_SEEDS)}
    settings.save_options(db, options if mission.is_crawl else replace(options, **limits))
    settings.save_seeds(
        db, [seed for seed in seeds if seed != before.get(seed.url) or changed & _CHANGE_REFUSALS]
    )
    return OptionChange(stored, options, changed, seeds, mission)


def _clear_up(db: Database) -> None:
    """After the last run, which may have been killed."""
    leases.dismiss_all(db, db.now())
    truncate_uncommitted(db)
    workers.begin_run(db)
    requeue.record_crashes(db, recover_in_flight(db.folder), time.time())
