"""What --ascend and --backlinks can queue only with the whole store in view."""

from spinrag.extensions.ascend import queries
from spinrag.extensions.ascend.extension import folders_above, guesses_from
from spinrag.extensions.ascend.queries import Known
from spinrag.extensions.backlinks import queries as backlinks_queries
from spinrag.extensions.backlinks.extension import LINKED, PAGE, Backlinks, saved_as, targets_in
from spinrag.model.job import DiscoveredLink, JobKind, Via
from spinrag.model.seed import Seed
from spinrag.model.url import host_of
from spinrag.model.verdict import QUEUED
from spinrag.policy.urls.filter import UrlFilter
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue, requeue
from spinrag.store.read import urls as read_urls
from spinrag.store.write import extension_state


def afterthoughts(db: Database) -> bool:
    """For the start of a run, and for when its queue is empty. Whether anything was queued."""
    seeds = settings.load_seeds(db)
    return _ascend_from_known(db, seeds) | _readmit_referrers(db, seeds)


def _ascend_from_known(db: Database, seeds: list[Seed]) -> bool:
    """No step shows a file that only a sitemap or a menu names, or a page of an earlier run."""
    if not any(seed.options.ascend for seed in seeds):
        return False
    admission, has_queued = UrlFilter(seeds), False
    for stretch in queries.not_yet_seen(db):
        guesses = _guesses(stretch, admission)
        known = read_urls.states(db, list(guesses))
        if new := [guess for url, guess in guesses.items() if url not in known]:
            has_queued = True
            with db.transaction():
                queue.add(db, new)
                queue.update_host_flags(db, {host_of(guess.url) for guess in new})
    return has_queued


def _guesses(stretch: list[Known], admission: UrlFilter) -> dict[str, DiscoveredLink]:
    guesses: dict[str, DiscoveredLink] = {}
    for id, url, seed, depth, barren in stretch:
        if not (admission.seed(seed).options.ascend and admission.in_scope(url, seed)):
            continue
        for lead in guesses_from(url, [f for f in folders_above(url) if f not in guesses]):
            way = (lead.url, JobKind.PAGE, Via.ASCENT, max(1, depth - 1))
            if lead.url not in guesses and admission.judge(*way, seed)[0] is QUEUED:
                guesses[lead.url] = DiscoveredLink(
                    *way, seed, id, QUEUED, (), barren, lead.priority or 0, note=lead.note
                )
    return guesses


def _readmit_referrers(db: Database, seeds: list[Seed]) -> bool:
    """Since a page was turned down, the seed may have moved to where it links, or linked to it."""
    if not any(tally.reason == "no-backlink" for tally in read_urls.tallies(db)):
        return False
    saved = extension_state.load(db)[Backlinks.name]
    targets = targets_in(saved, {seed.id: seed for seed in seeds}.__getitem__)
    denied = backlinks_queries.denied(db, list(saved_as(PAGE, saved)))
    urls = [url for url, links in denied if LINKED + url in saved or targets.are_among(links)]
    with db.transaction():
        requeue.read_again(db, urls)
    return bool(urls)
