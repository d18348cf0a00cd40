"""Merging a command's seeds and options into what the collection remembers."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spinrag.crawl.extension import Extensions, Registration, load_extensions
from spinrag.crawl.run.credentials import with_logins
from spinrag.crawl.run.field_notes import warn_of_dropped_fields
from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.refilter import demand_refilter, refilter_skipped
from spinrag.crawl.run.reparse import reparse
from spinrag.crawl.run.seeds import enqueue_seeds, reconfigured
from spinrag.crawl.run.setup import RunSetup
from spinrag.model.errors import UsageError
from spinrag.model.options import DECLARATIONS, Kept, Options, only
from spinrag.model.verdict import CHANGE_REFUSALS, LIFTED_BY, Reason, State
from spinrag.store import privacy, settings
from spinrag.store.archive.repair import truncate_uncommitted
from spinrag.store.archive.uploads import requeue_lost_uploads
from spinrag.store.db.database import Database
from spinrag.store.frontier import leases, requeue, workers
from spinrag.store.frontier.in_flight import recover_in_flight
from spinrag.store.recrawl import invalidate
from spinrag.store.write import inbox
from spinrag.store.write.index_options import apply_index_options


def merged_options(db: Database, given: Mapping[str, Any], drops_limits: bool) -> Options:
    """Return the stored options with the `given` ones. `drops_limits` resets the stored limits."""
    options = settings.load_options(db)
    if drops_limits:
        limits = only(DECLARATIONS, Kept.UNTIL_NEW_SEEDS)
        options = replace(options, **{name: option.default for name, option in limits.items()})
    return replace(options, **only(given, Kept.WITH_COLLECTION, Kept.UNTIL_NEW_SEEDS, Kept.NEVER))


def plan_run(
    db: Database,
    urls: Sequence[str],
    given: Mapping[str, Any],
    options: Options,
    mode: CrawlMode,
    with_scheme: frozenset[str] = frozenset(),
) -> RunSetup:
    """Work out the seeds of a command. `with_scheme` are the `urls` whose scheme the user wrote."""
    stored = {seed.url: seed for seed in settings.load_seeds(db)}
    seeds = reconfigured(stored, urls, only(given, Kept.WITH_SEED), with_scheme)
    seeds, logins = with_logins(seeds, bool(urls), options, given)
    before = settings.load_options(db)
    return RunSetup(mode, options, given.keys(), urls, seeds, before, stored, logins)


def begin_run(db: Database, run: RunSetup, registry: Sequence[Registration] = ()) -> None:
    """Make the store ready for workers. Only the holder of the crawl lock may call this."""
    run.tasks["reading the stored pages again"] = lambda db, stop: reparse(
        db, run.options.selection, stop
    )
    extensions = load_extensions(registry, run.options, run.all_seeds, db)
    for extension in extensions:
        extension.on_start(db, run)
    if any(seed.credentials for seed in run.seeds) or privacy.holds_private_content(db):
        privacy.make_private(db.folder)
    with db.transaction(is_alone=True):
        _store_options(db, run)
        _clear_up_after_last_run(db)
        enqueue_seeds(db, run.new_seeds)
        requeue.retry(db, run.urls, [State.GONE])
        run.mode.begin(db, run.seeds, run.options)
        requeue_lost_uploads(db)
        for write in run.writes:
            write()
        _apply_option_changes(db, run.changed)
        apply_index_options(db, run.stored_options, run.options)
        requeue.begin_run(db)
    warn_of_dropped_fields(run.stored_options, run.options)
    find_more_work(db, extensions, is_running=False)


def find_more_work(db: Database, extensions: Extensions, is_running: bool = True) -> bool:
    """Queue what only the whole store can show to be due. Return True if that may be anything."""
    found = [refilter_skipped(db, is_running), requeue.restore_listed(db)]
    return any([*found, *(extension.on_idle(db) for extension in extensions)])


def _store_options(db: Database, run: RunSetup) -> None:
    options, changed = run.options, run.changed
    if "archive" in changed and not run.mode.may_copy:
        raise UsageError("--check-only keeps no copies, so it cannot change --archive")
    if not run.mode.is_crawl:  # the limits of the last crawl stay for the next
        limits = only(DECLARATIONS, Kept.UNTIL_NEW_SEEDS)
        options = replace(options, **{name: getattr(run.stored_options, name) for name in limits})
    settings.save_options(db, options)
    differing = [seed for seed in run.seeds if seed != run.stored_seeds.get(seed.url)]
    # Saving a seed has its refusals judged again.
    settings.save_seeds(db, run.seeds if changed & CHANGE_REFUSALS else differing)


def _clear_up_after_last_run(db: Database) -> None:
    """Undo or finish what the last run left half done, as it may have been killed."""
    leases.unregister_all(db, db.now())
    inbox.deliver_all(db)
    truncate_uncommitted(db)
    workers.begin_run(db)
    requeue.record_crashes(db, recover_in_flight(db.folder), time.time())


def _apply_option_changes(db: Database, changed: frozenset[str]) -> None:
    """Queue again, or have judged again, the stored URLs that the changed options bear on."""
    requeue.requeue_by_reason(
        db, [reason for reason, names in LIFTED_BY.items() if changed & set(names)]
    )
    if changed & {"scope", "include", "exclude", "max_depth"}:
        demand_refilter(db)
    if changed & {"robot_name", "ignore_robots"}:
        invalidate.requeue_robots_restricted(db)
    if "robot_name" in changed:
        requeue.requeue_referrers(db, Reason.NOFOLLOW)
