"""A command that finds a crawl running in its database, and lends it more workers."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spinrag.crawl.run.credentials import with_logins
from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.seeds import enqueue_seeds, reconfigured
from spinrag.crawl.workers.supervisor import needs_one_worker
from spinrag.model.errors import CollectionBusyError
from spinrag.model.options import Kept, Options, differences, flag, non_defaults, only, read_options
from spinrag.model.seed import Seed
from spinrag.store import settings
from spinrag.store.db.database import Database

SEEDS_AT_ONCE = 1_000  # the workers wait meanwhile

_OWN = ("workers", "max_time", "ca_cert")  # each command has these to itself, like its secrets


def announce(db: Database, options: Options, mission: CrawlMode) -> None:
    """What the first command runs with, for those that come later."""
    run = {"mission": _name(mission), "options": non_defaults(options), "home": _home(db)}
    settings.remember(db, "run", run)


def _name(mission: CrawlMode) -> str:
    return "crawl" if type(mission) is CrawlMode else repr(mission)


def _home(db: Database) -> str:
    return f"{socket.gethostname()}:{db.folder}"


def options_to_join(db: Database, given: Mapping[str, Any], mission: CrawlMode) -> Options:
    run = settings.recall(db, "run")
    if not run or run["mission"] != _name(mission):
        raise _busy("is of another kind")
    running = Options(**read_options(run["options"]))
    chosen = only(given, Kept.WITH_COLLECTION, Kept.UNTIL_NEW_SEEDS, Kept.NEVER)
    options = replace(running, **chosen)
    theirs, ours = non_defaults(running), non_defaults(options)
    for name in sorted(chosen.keys() - _OWN):
        if ours.get(name) != theirs.get(name):
            raise _busy(f"has another {flag(name)}")
    if strategy := needs_one_worker(db, options):
        raise _busy(f"needs all hosts in one hand, for {flag(strategy)}")
    if options.backlinks:
        raise _busy("cannot take --backlinks halfway")
    if options.archive and not options.archive_to and run["home"] != _home(db):
        raise _busy("keeps its archive in another folder; with --archive-to, all can write it")
    return options


def join_run(
    db: Database,
    urls: Sequence[str],
    given: Mapping[str, Any],
    options: Options,
    written: frozenset[str],
) -> tuple[list[Seed], frozenset[str]]:
    """As `plan.begin_run`. It may bring new seeds, and changes nothing else."""
    before = {seed.url: seed for seed in settings.load_seeds(db)}
    seeds = reconfigured(before, urls, only(given, Kept.WITH_SEED), written)
    seeds, logins = with_logins(seeds, bool(urls), options, given)
    for seed in seeds:
        known = before.get(seed.url)
        if known and (changed := differences(known.options, seed.options)):
            raise _busy(f"has another {flag(min(changed))} for {seed.url}")
        if not known and (seed.credentials or seed.options.ascend):
            raise _busy("cannot take a new seed with credentials or --ascend")
    new = [seed for seed in seeds if seed.url not in before]
    for start in range(0, len(new), SEEDS_AT_ONCE):
        some = new[start : start + SEEDS_AT_ONCE]
        with db.transaction():
            settings.save_seeds(db, some)
            enqueue_seeds(db, some)
    return seeds, logins


def _busy(reason: str) -> CollectionBusyError:
    return CollectionBusyError(f"cannot join the run that is using this database: it {reason}")
