"""Merging a command's seeds and options into what the collection remembers."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spinrag.crawl.afterthoughts import afterthoughts
from spinrag.crawl.amendments import AMENDMENTS, Change
from spinrag.crawl.logins import with_logins
from spinrag.crawl.missions import Mission
from spinrag.crawl.preflight import check_limits
from spinrag.crawl.rejudge import rejudge
from spinrag.crawl.seeding import plant, reconfigured
from spinrag.model.errors import UsageError
from spinrag.model.options import DECLARATIONS, Kept, Options, differences, only
from spinrag.model.seed import Seed
from spinrag.model.verdict import State
from spinrag.store import leases, privacy, second_chances, settings, workers
from spinrag.store.archive.repair import cut_tails
from spinrag.store.archive.uploads import reclaim
from spinrag.store.database import Database
from spinrag.store.flights import take_wreckage

if TYPE_CHECKING:
    from spinrag.crawl.referrers import Gathered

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
    db: Database, urls: Sequence[str], given: Mapping[str, Any], options: Options, mission: Mission
) -> tuple[list[Seed], frozenset[str]]:
    """Make the store ready for workers. Only for the holder of the crawl lock.

    Returns the seeds that the command is about, and the origins that its credentials are for.
    """
    before = {seed.url: seed for seed in settings.load_seeds(db)}
    seeds, logins = with_logins(_seeds(before, urls, given, options), bool(urls), options, given)
    referrers = _referrers(db, seeds, options, mission)
    if any(seed.credentials for seed in seeds) or privacy.holds_private_content(db):
        privacy.make_private(db.folder)
    with db.transaction(is_alone=True):
        change = _remember(db, before, seeds, options, mission)
        _clear_up(db)
        plant(db, [seed for seed in seeds if seed.url not in before])
        second_chances.retry(db, urls, [State.GONE])
        mission.begin(db, seeds, options)
        reclaim(db)
        if referrers:
            referrers.queue(db)
        for amend in AMENDMENTS:
            amend(db, change)
        second_chances.begin_run(db)
    rejudge(db)
    afterthoughts(db)
    return seeds, logins


def _seeds(
    before: dict[str, Seed], urls: Sequence[str], given: Mapping[str, Any], options: Options
) -> list[Seed]:
    seeds = reconfigured(before, urls, only(given, Kept.WITH_SEED))
    if options.survey and "scope" not in given:
        return [_unbounded(s) if "survey" in given or s.url not in before else s for s in seeds]
    return seeds


def _unbounded(seed: Seed) -> Seed:
    return replace(seed, options=replace(seed.options, scope="any"))


def _referrers(
    db: Database, seeds: list[Seed], options: Options, mission: Mission
) -> "Gathered | None":
    """Outside the transaction, as the sources can take long to read."""
    if not options.backlinks:
        return None
    if not mission.is_crawl:
        raise UsageError("--backlinks goes with `crawl` alone")
    from spinrag.crawl.referrers import gather

    return gather(db, options.backlinks, seeds)


def _remember(
    db: Database, before: dict[str, Seed], seeds: list[Seed], options: Options, mission: Mission
) -> Change:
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
    return Change(stored, options, changed, seeds, mission)


def _clear_up(db: Database) -> None:
    """After the last run, which may have been killed."""
    leases.dismiss_all(db, db.now())
    cut_tails(db)
    workers.begin_run(db)
    second_chances.blame(db, take_wreckage(db.folder), time.time())
