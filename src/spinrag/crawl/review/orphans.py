"""Hides the pages that no link or sitemap leads to any more, which a fresh crawl would miss.

A link may only have moved to a page that was not due. So an orphan stays until every page that can
be reached on its origin has been fetched in a later recrawl than the one that missed the link.
"""

import time
from collections import Counter

from spinrag.crawl.run.refilter import demand_refilter, refilter_skipped
from spinrag.model.change import FindingStatus
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.recrawl.site_failures import (
    MIN_HEALTHY_PAGES,
    is_past_grace_period,
    is_site_failure,
)
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.recrawl import changes, pending, reachability, sites
from spinrag.store.recrawl.reachability import LinkedUrl, Reach
from spinrag.store.write import hiding

_UNLINKED = Verdict(State.SKIPPED, Reason.UNLINKED)


def reach_of(db: Database, past_pending: bool = True) -> Reach:
    seeds = [seed.id for seed in settings.load_seeds(db) if seed.options.ignore_robots]
    return reachability.reach(db, set(seeds), past_pending)


def hide_orphans(db: Database, recrawl: int, accepts_all: bool) -> int:
    """Hide the orphans, and queue what a link leads to again. Count the pages held back."""
    reach = reach_of(db)
    certain = reach_of(db, past_pending=False) if pending.origins(db) else reach
    unlinked = [url for url in reachability.link_dependent_urls(db) if url.id not in certain.depths]
    held = {site.origin for site in sites.held(db)}
    orphans = [
        url
        for url in unlinked
        if url.id not in reach.depths
        and url.target not in reach.depths  # an old address of a page does no harm
        and origin_of(url.url) not in held
        and url.unlinked_in is not None
        and url.unlinked_in < reach.oldest_recrawl.get(origin_of(url.url), recrawl)
    ]
    suspect = set() if accepts_all else _suspect_origins(db, orphans, reach, recrawl)
    held_pages = sum(url.is_page and origin_of(url.url) in suspect for url in orphans)
    orphans = [url for url in orphans if origin_of(url.url) not in suspect]
    limited = [seed.id for seed in settings.load_seeds(db) if seed.roots and seed.options.max_depth]
    with db.transaction(is_alone=True):
        hiding.hide(db, [(url.id, _UNLINKED) for url in orphans])
        gone = [changes.gone(u.url, u.content, Reason.UNLINKED) for u in orphans if u.is_page]
        changes.replace(db, recrawl, FindingStatus.ACCEPTED, gone)
        hidden = {url.id for url in orphans}
        reachability.mark_unlinked(db, [u.id for u in unlinked if u.id not in hidden], recrawl)
        reachability.requeue(db, reach.to_read, recrawl)
        if limited and reachability.correct_depths(db, reach, limited):
            demand_refilter(db)
    refilter_skipped(db)
    return held_pages


def _suspect_origins(
    db: Database, orphans: list[LinkedUrl], reach: Reach, recrawl: int
) -> set[str]:
    """Return the origins whose pages may have become orphans through a site failure.

    Most of their pages are orphans, and their sitemap is missing or hardly a page would be left.
    The front page is then likely to be a placeholder, or to have its links made by a script.
    """
    now = time.time()
    pages = (url for url in orphans if url.is_page)
    recent = (url for url in pages if not is_past_grace_period(url.unlinked_at or now, now))
    crawled = reach.oldest_recrawl.keys() | {origin_of(s.url) for s in settings.load_seeds(db)}
    without_sitemap, suspect = reachability.origins_without_their_sitemap(db), set()
    for origin, unlinked in Counter(origin_of(url.url) for url in recent).items():
        total = sum(1 for _ in sites.pages_of(db, origin, recrawl))
        is_suspect = origin in without_sitemap or total - unlinked < MIN_HEALTHY_PAGES
        if origin in crawled and is_suspect and is_site_failure(unlinked, total):
            suspect.add(origin)
    return suspect
