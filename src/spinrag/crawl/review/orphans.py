"""Leaving out the pages that no link or sitemap leads to any more, as a fresh crawl would.

A link may only have moved to a page that was not due. So an orphan stays until every page that can
be reached on its origin has been asked in a later recrawl than the one that missed the link.
"""

from collections import Counter

from spinrag.crawl.rejudge import demand_refilter, rejudge
from spinrag.model.change import Change, FindingStatus
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.accidents import FEW_PAGES, is_accident
from spinrag.store import findings, hiding, pending, queue, reachability, settings, sites
from spinrag.store.database import Database
from spinrag.store.findings import Difference
from spinrag.store.reachability import Linked, Reach

_UNLINKED = Verdict(State.SKIPPED, Reason.UNLINKED)
_DETAIL = f"{Reason.UNLINKED}: no link or sitemap leads to it any more"


def reach_of(db: Database, past_pending: bool = True) -> Reach:
    seeds = [seed.id for seed in settings.load_seeds(db) if seed.options.ignore_robots]
    return reachability.reach(db, set(seeds), past_pending)


def settle_orphans(db: Database, recrawl: int, accepts_all: bool) -> bool:
    """Hide the orphans, and queue what a link leads to again. Return whether anything was."""
    reach = reach_of(db)
    surely = reach_of(db, past_pending=False) if pending.origins(db) else reach
    unlinked = [url for url in reachability.needing_a_link(db) if url.id not in surely.depths]
    orphans = [
        url
        for url in unlinked
        if url.id not in reach.depths
        and url.target not in reach.depths  # an old address of a page does no harm
        and url.unlinked_in is not None
        and url.unlinked_in < reach.oldest_recrawl.get(origin_of(url.url), recrawl)
    ]
    spared = {site.origin for site in sites.held(db)}
    spared |= set() if accepts_all else _cut_off(db, orphans, recrawl)
    orphans = [url for url in orphans if origin_of(url.url) not in spared]
    limited = [seed.id for seed in settings.load_seeds(db) if seed.roots and seed.options.max_depth]
    with db.transaction(is_alone=True):
        hiding.hide(db, [(url.id, _UNLINKED) for url in orphans])
        gone = [
            Difference(u.url, Change.GONE, u.content, None, _DETAIL) for u in orphans if u.is_page
        ]
        findings.replace(db, recrawl, FindingStatus.ACCEPTED, gone)
        hidden = {url.id for url in orphans}
        reachability.note_unlinked(db, [u.id for u in unlinked if u.id not in hidden], recrawl)
        reachability.read_anew(db, reach.to_read, recrawl)
        if limited and reachability.correct_depths(db, reach, limited):
            demand_refilter(db)
    rejudge(db)
    return queue.has_work(db)


def _cut_off(db: Database, orphans: list[Linked], recrawl: int) -> set[str]:
    """Return the origins of which hardly a page would be left.

    Their front page is likelier to be a placeholder, or to have its links made by a script.
    """
    counts = Counter(origin_of(url.url) for url in orphans if url.is_page)
    sizes = {origin: sum(1 for _ in sites.pages_of(db, origin, recrawl)) for origin in counts}
    return {
        origin
        for origin, lost in counts.items()
        if is_accident(lost, sizes[origin]) and sizes[origin] - lost < FEW_PAGES - 1
    }
