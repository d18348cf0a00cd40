"""Queueing what sitemaps and feeds list."""

import asyncio

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.extract.sitemap.reader import Sitemap
from spinrag.model.dates import time_of
from spinrag.model.document import Link
from spinrag.model.job import Job, JobKind, Via
from spinrag.model.text import count, one_line
from spinrag.model.verdict import Reason, State, Verdict

ENTRIES_AT_A_TIME = 1_000  # between which other hosts get their turn
TRUSTED_NESTING = 2  # an index and its sitemaps; the protocol allows no more, but it occurs
MAX_NESTING = 5


async def read_sitemap(
    job: Job, body: bytes, is_feed: bool, discovery: LinkFilter, frontier: Frontier
) -> tuple[Verdict, bool]:
    """The verdict, and whether it listed any page that was not known."""
    # A sitemap that nothing links to stands in for links from the page that led to it.
    depth = job.depth + (job.kind is JobKind.PAGE)
    via, reason = (Via.FEED, Reason.FEED) if is_feed else (Via.SITEMAP, Reason.SITEMAP)
    listing, entries, trail = Sitemap(body, job.url), 0, (*job.trail, job.url)
    barren, is_fruitful = max(0, len(trail) - TRUSTED_NESTING), False
    urls: list[str] = []
    for entries, entry in enumerate(listing, start=1):
        urls.append(entry.url)
        if is_feed and job.kind is JobKind.PAGE:  # as links, since many feeds list the same pages
            is_fruitful = is_fruitful or discovery.is_new(entry.url)
            discovery.offer_links(job, [Link(entry.url, via)], job.barren)
        elif not entry.is_sitemap:
            is_fruitful = is_fruitful or (barren <= 1 and discovery.is_new(entry.url))
            discovery.offer(job, entry.url, JobKind.PAGE, via, depth, max(0, barren - 1))
        elif len(trail) <= MAX_NESTING:
            is_nested = len(trail) >= TRUSTED_NESTING
            discovery.offer(job, entry.url, JobKind.SITEMAP, via, depth, barren + is_nested, trail)
        if entry.modified and (time := time_of(entry.modified)):
            frontier.date(entry.url, time)
        if entries % ENTRIES_AT_A_TIME == 0:
            await asyncio.sleep(0)
            await frontier.room()
    if urls or not listing.problem:
        frontier.save_entries(job, urls)
    return _verdict(job, listing, entries, reason), is_fruitful


def _verdict(job: Job, listing: Sitemap, entries: int, reason: Reason) -> Verdict:
    problem = one_line(listing.problem)
    if problem and not entries:
        if job.via is Via.CONVENTION:
            return Verdict(State.SKIPPED, Reason.NO_SITEMAP, problem)
        return Verdict(State.FAILED, Reason.BAD_LISTING, problem)
    return Verdict(State.FETCHED, reason, f"lists {count(entries, 'URL')}. {problem}".rstrip(". "))
