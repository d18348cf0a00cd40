"""Merging a command's seeds and options into what the collection remembers."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spinrag.crawl.afterthoughts import afterthoughts
from spinrag.crawl.logins import with_logins
from spinrag.crawl.missions import Mission
from spinrag.crawl.rejudge import rejudge
from spinrag.fetch.fetcher import Fetcher
from spinrag.fetch.guard import AddressGuard
from spinrag.model.errors import UsageError
from spinrag.model.job import FIRST, Kind, Sighting, Via
from spinrag.model.options import DECLARATIONS, Kept, Options, only, read_options
from spinrag.model.seed import Seed
from spinrag.model.url import SCHEMES, has_scheme, host_of, parse_url, scheme_of
from spinrag.model.verdict import LIFTED_BY, QUEUED, Reason, State
from spinrag.store import (
    ascents,
    leases,
    queue,
    recrawls,
    scripts,
    second_chances,
    settings,
    workers,
)
from spinrag.store.archive.repair import cut_tails, disown_lost
from spinrag.store.archive.uploads import reclaim
from spinrag.store.database import Database
from spinrag.store.flights import take_wreckage
from spinrag.store.referrers import adopt

if TYPE_CHECKING:
    from spinrag.crawl.referrers import Gathered

PROBES_AT_ONCE = 50

_CHANGE_REFUSALS = {
    "robot_name",
    "allow_network",
    "allow_trap",
    "archive",
    "survey",
}  # beside the options that seeds keep


def check_seed(text: str) -> str:
    url = parse_url(text)
    if scheme_of(url) not in SCHEMES:
        raise UsageError(
            f"cannot crawl {url}: a seed starts with http://, https://, ftp://, ftps:// or gopher://"
        )
    return url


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


def check_limits(options: Options, is_remembered: bool = False) -> None:
    if options.survey and not (options.max_pages or options.max_time):
        subject = "this collection is a survey, which" if is_remembered else "--survey"
        way_out = ", or --reset survey" if is_remembered else ""
        raise UsageError(
            f"{subject} has no end of its own: give --max-pages or --max-time{way_out}"
        )


def check_sources(given: Mapping[str, object]) -> None:
    """Before a folder is made."""
    for path in read_options(given).get("backlinks", ()):
        from spinrag.crawl.referrers import source_at

        source_at(Path(path))


async def with_schemes(texts: Sequence[str], known: set[str], options: Options) -> list[str]:
    """The seeds as URLs. One that was typed without a scheme gets https if its server has it."""
    guard, turns = AddressGuard(), asyncio.Semaphore(PROBES_AT_ONCE)

    async def complete(text: str) -> str:
        secure, plain = parse_url(text, "https"), parse_url(text, "http")
        if secure in known or plain in known:
            return secure if secure in known else plain
        guard.trust_seed(host_of(secure))
        async with turns:
            return secure if await fetcher.speaks_tls(secure) else plain

    async with Fetcher(options, guard) as fetcher:
        bare = [text for text in texts if not has_scheme(text)]
        completed = dict(zip(bare, await asyncio.gather(*map(complete, bare)), strict=True))
    return list(dict.fromkeys(completed.get(text) or parse_url(text) for text in texts))


def begin_run(
    db: Database, urls: Sequence[str], given: Mapping[str, Any], options: Options, mission: Mission
) -> tuple[list[Seed], frozenset[str]]:
    """Make the store ready for workers. Only for the holder of the crawl lock.

    Returns the seeds that the command is about, and the origins that its credentials are for.
    """
    if options.backlinks and not mission.takes_new_pages:
        raise UsageError("--backlinks goes with `crawl` alone")
    before = {seed.url: seed for seed in settings.load_seeds(db)}
    reach = only(given, Kept.WITH_SEED)
    seeds = reconfigured(before, urls, reach)
    if options.survey and "scope" not in reach:
        seeds = [_unbounded(s) if "survey" in given or s.url not in before else s for s in seeds]
    seeds, logins = with_logins(seeds, bool(urls), options, given)
    referrers = None
    if options.backlinks:
        from spinrag.crawl.referrers import gather  # with the readers of WARC files and logs

        referrers = gather(db, options.backlinks, seeds)
    with db.transaction():
        stored = settings.load_options(db)
        changed = differences(stored, options)
        for seed in seeds:
            changed |= differences(before.get(seed.url, seed).options, seed.options)
        if "archive" in changed and not mission.may_copy:
            raise UsageError("--check-only keeps no copies, so it cannot change --archive")
        limits = {name: getattr(stored, name) for name in only(DECLARATIONS, Kept.UNTIL_NEW_SEEDS)}
        settings.save_options(db, options if mission.keeps_limits else replace(options, **limits))
        settings.save_seeds(
            db, [s for s in seeds if s != before.get(s.url) or changed & _CHANGE_REFUSALS]
        )
        leases.dismiss_all(db, db.now())
        cut_tails(db)
        workers.begin_run(db)
        plant(db, [seed for seed in seeds if seed.url not in before])
        if "like" in changed:
            invite(db, options.like, Via.EXAMPLE, seeds[0])
        second_chances.retry(db, urls, [State.GONE])
        second_chances.blame(db, take_wreckage(db.folder), time.time())
        mission.begin(db, seeds, options)
        reclaim(db)
        if referrers:
            _invite_referrers(db, referrers)
        if "ascend" in changed:
            ascents.start_over(db)
        if options.archive and mission.may_copy and (disown_lost(db) or "archive" in changed):
            recrawls.copy_all(db, time.time())
        second_chances.reopen(
            db, [reason for reason, names in LIFTED_BY.items() if changed & set(names)]
        )
        if options.forms and changed & {"forms", "max_depth", "scope"}:
            second_chances.reread_entrances(db)
        scripts.reopen(db, stored, options)
        if "robot_name" in changed:
            second_chances.reread_referrers(db, Reason.NOFOLLOW)
        second_chances.begin_run(db)
    rejudge(db)
    afterthoughts(db)
    return seeds, logins


def plant(db: Database, seeds: list[Seed]) -> None:
    queue.add(db, [Sighting(s.url, Kind.PAGE, Via.SEED, 0, s.id, None, QUEUED) for s in seeds])
    second_chances.retry(db, [seed.url for seed in seeds], [State.REDIRECT])  # it now adds scope
    queue.review(db, {host_of(seed.url) for seed in seeds})


def invite(db: Database, urls: Sequence[str], via: Via, seed: Seed, note: str = "") -> None:
    """Queue URLs that need not lie in the scope of `seed`, before all others."""
    way = (Kind.PAGE, via, 1, seed.id, None, QUEUED)
    queue.add(db, [Sighting(url, *way, priority=FIRST, note=note) for url in urls])
    queue.review(db, set(map(host_of, urls)))


def _invite_referrers(db: Database, found: "Gathered") -> None:
    for (seed, source), urls in found.pages.items():
        note = f"{source} says that it links to {seed.url}"
        invite(db, urls, Via.BACKLINK, seed, note)
        adopt(db, urls, seed.id, note)
        second_chances.read_again(db, urls)
    found.save(db)


def reconfigured(
    before: dict[str, Seed], urls: Sequence[str], given: Mapping[str, Any]
) -> list[Seed]:
    """The seeds that were named, or all if none were, with the options that were given."""
    new = [url for url in urls if url not in before]
    known = before | {
        url: Seed(id, url, Options(), (url,)) for id, url in enumerate(new, start=len(before) + 1)
    }
    named = [known[url] for url in urls or before]
    # The seed of imported pages has no roots, and no option may let their links be followed.
    return [replace(s, options=replace(s.options, **given)) if s.roots else s for s in named]


def _unbounded(seed: Seed) -> Seed:
    return replace(seed, options=replace(seed.options, scope="any"))


def differences(before: Options, after: Options) -> set[str]:
    return {name for name in DECLARATIONS if getattr(before, name) != getattr(after, name)}
