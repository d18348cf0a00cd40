"""What --ascend and --backlinks can queue only with the whole store in view."""

from spinrag.model.job import Kind, Sighting, Via
from spinrag.model.seed import Seed
from spinrag.model.url import host_of
from spinrag.model.verdict import QUEUED
from spinrag.policy.admission import Admission
from spinrag.store import ascents, catalog, queue, referrers, second_chances, settings, strategies
from spinrag.store.ascents import Known
from spinrag.store.database import Database
from spinrag.strategy.ascent import folders_above, guesses_from
from spinrag.strategy.backlinks import LINKED, PAGE, Backlinks, saved_as, targets_in


def afterthoughts(db: Database) -> bool:
    """For the start of a run, and for when its queue is empty. Whether anything was queued."""
    seeds = settings.load_seeds(db)
    return _ascend_from_known(db, seeds) | _readmit_referrers(db, seeds)


def _ascend_from_known(db: Database, seeds: list[Seed]) -> bool:
    """No step shows a file that only a sitemap or a menu names, or a page of an earlier run."""
    if not any(seed.options.ascend for seed in seeds):
        return False
    admission, has_queued = Admission(seeds), False
    for stretch in ascents.not_yet_seen(db):
        guesses = _guesses(stretch, admission)
        known = catalog.states(db, list(guesses))
        if new := [guess for url, guess in guesses.items() if url not in known]:
            has_queued = True
            with db.transaction():
                queue.add(db, new)
                queue.review(db, {host_of(guess.url) for guess in new})
    return has_queued


def _guesses(stretch: list[Known], admission: Admission) -> dict[str, Sighting]:
    guesses: dict[str, Sighting] = {}
    for id, url, seed, depth, barren in stretch:
        if not (admission.seed(seed).options.ascend and admission.in_scope(url, seed)):
            continue
        for lead in guesses_from(url, [f for f in folders_above(url) if f not in guesses]):
            way = (lead.url, Kind.PAGE, Via.ASCENT, max(1, depth - 1))
            if lead.url not in guesses and admission.judge(*way, seed)[0] is QUEUED:
                guesses[lead.url] = Sighting(
                    *way, seed, id, QUEUED, (), barren, lead.priority or 0, note=lead.note
                )
    return guesses


def _readmit_referrers(db: Database, seeds: list[Seed]) -> bool:
    """Since a page was turned down, the seed may have moved to where it links, or linked to it."""
    if not any(tally.reason == "no-backlink" for tally in catalog.tallies(db)):
        return False
    saved = strategies.load(db)[Backlinks.name]
    targets = targets_in(saved, {seed.id: seed for seed in seeds}.__getitem__)
    denied = referrers.denied(db, list(saved_as(PAGE, saved)))
    urls = [url for url, links in denied if LINKED + url in saved or targets.are_among(links)]
    with db.transaction():
        second_chances.read_again(db, urls)
    return bool(urls)
