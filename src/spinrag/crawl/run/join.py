"""Joining a crawl that is running in the same database, to give it more workers."""

import socket
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spinrag.crawl.run.modes import CrawlMode
from spinrag.crawl.run.seeds import enqueue_seeds
from spinrag.crawl.run.setup import RunSetup
from spinrag.model.errors import CollectionBusyError
from spinrag.model.options import Kept, Options, differences, flag, non_defaults, only, read_options
from spinrag.store import settings
from spinrag.store.db.database import Database

SEEDS_AT_ONCE = 1_000  # the workers wait meanwhile

_OWN_OPTIONS = ("workers", "max_time", "ca_cert")  # each command has its own, like its secrets


def announce(db: Database, run: RunSetup) -> None:
    """Store what the first command runs with, for the commands that join it."""
    facts = {"mode": _name(run.mode), "options": non_defaults(run.options), "folder": _folder(db)}
    settings.put(db, "run", facts)


def options_to_join(db: Database, given: Mapping[str, Any], mode: CrawlMode) -> Options:
    run = settings.get(db, "run")
    if not run or run["mode"] != _name(mode):
        raise _busy("is of another kind")
    running = Options(**read_options(run["options"]))
    chosen = only(given, Kept.WITH_COLLECTION, Kept.UNTIL_NEW_SEEDS, Kept.NEVER)
    options = replace(running, **chosen)
    theirs, ours = non_defaults(running), non_defaults(options)
    for name in sorted(chosen.keys() - _OWN_OPTIONS):
        if ours.get(name) != theirs.get(name):
            raise _busy(f"has another {flag(name)}")
    if options.archive and not options.archive_to and run["folder"] != _folder(db):
        raise _busy("keeps its archive in another folder; with --archive-to, all can write it")
    return options


def join_run(db: Database, run: RunSetup) -> None:
    """Add the new seeds of a command that joins. It may change nothing else."""
    for seed in run.seeds:
        known = run.stored_seeds.get(seed.url)
        if known and (changed := differences(known.options, seed.options)):
            raise _busy(f"has another {flag(min(changed))} for {seed.url}")
        if not known and seed.credentials:
            raise _busy("cannot take a new seed with credentials")
    new = run.new_seeds
    for start in range(0, len(new), SEEDS_AT_ONCE):
        some = new[start : start + SEEDS_AT_ONCE]
        with db.transaction():
            settings.save_seeds(db, some)
            enqueue_seeds(db, some)


def _name(mode: CrawlMode) -> str:
    return "crawl" if type(mode) is CrawlMode else repr(mode)


def _folder(db: Database) -> str:
    return f"{socket.gethostname()}:{db.folder}"


def _busy(reason: str) -> CollectionBusyError:
    return CollectionBusyError(f"cannot join the run that is using this database: it {reason}")
