"""Queueing what sitemaps and feeds list."""

import asyncio

from spinrag.crawl.discovery import Discovery
from spinrag.crawl.frontier import Frontier
from spinrag.extract.sitemap import Listing
from spinrag.model.job import Job, Kind, Via
from spinrag.model.text import count, one_line
from spinrag.model.verdict import Reason, State, Verdict

ENTRIES_AT_A_TIME = 1_000  # between which other hosts get their turn
MAX_NESTING = 5  # the protocol allows no index in an index, but they occur


async def read_listing(
    job: Job, body: bytes, is_feed: bool, discovery: Discovery, frontier: Frontier
) -> Verdict:
    # A sitemap that nothing links to stands in for links from the page that led to it.
    depth = job.depth + (job.kind is Kind.PAGE)
    via, reason = (Via.FEED, Reason.FEED) if is_feed else (Via.SITEMAP, Reason.SITEMAP)
    listing, entries, trail = Listing(body, job.url), 0, (*job.trail, job.url)
    for entries, entry in enumerate(listing, start=1):
        if not entry.is_sitemap:
            discovery.offer(job, entry.url, Kind.PAGE, via, depth)
        elif len(trail) <= MAX_NESTING:
            discovery.offer(job, entry.url, Kind.SITEMAP, via, depth, trail)
        if entries % ENTRIES_AT_A_TIME == 0:
            await asyncio.sleep(0)
            await frontier.room()
    problem = one_line(listing.problem)
    if problem and not entries:
        if job.via is Via.CONVENTION:
            return Verdict(State.SKIPPED, Reason.NO_SITEMAP, problem)
        return Verdict(State.FAILED, Reason.BAD_LISTING, problem)
    return Verdict(State.FETCHED, reason, f"lists {count(entries, 'URL')}. {problem}".rstrip(". "))
