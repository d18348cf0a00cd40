"""Queueing the URLs that a sitemap or a feed lists. They may be too many for one batch."""

from collections.abc import Iterator, Sequence

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.pipeline.page import Page
from spinrag.extract.sitemap.reader import SitemapEntry
from spinrag.model.document import Link
from spinrag.model.job import DiscoveredLink, Job, JobKind, Via
from spinrag.model.url import origin_of
from spinrag.policy.urls.scope import folder_of, is_under

TRUSTED_NESTING = 2  # an index and its sitemaps; the protocol allows no more, but it occurs
MAX_NESTING = 5


def guess_folder_sitemap(job: Job, links: LinkFilter) -> Iterator[DiscoveredLink]:
    """Yield /docs/sitemap.xml for the page of the seed /docs/, if the crawl may guess.

    Site generators put their sitemap there when a site is published in a folder.
    """
    roots = links.url_filter.seed(job.seed).roots
    folders = {folder_of(root) for root in roots if is_under(job.url, root)} or {folder_of(job.url)}
    if links.may_guess and (below_root := folders - {"/"}):
        url = f"{origin_of(job.url)}{min(below_root, key=len)}sitemap.xml"
        yield links.check(job, url, Via.CONVENTION, job.depth + 1, kind=JobKind.SITEMAP)


async def queue_sitemap(page: Page, is_feed: bool, links: LinkFilter, frontier: Frontier) -> bool:
    """Queue the entries, and store them and their dates. Return True if any page is new."""
    job, entries = page.job, page.sitemap or []
    is_linked_feed = is_feed and job.kind is JobKind.PAGE
    is_trusted = is_linked_feed or len(job.redirects) <= TRUSTED_NESTING
    has_new = is_trusted and any(links.is_new(e.url) for e in entries if not e.is_sitemap)
    if is_linked_feed:  # these count as its links, since many feeds list the same pages
        found = links.check_links(job, (Link(e.url, Via.FEED) for e in entries), job.unproductive)
    else:
        found = _check_entries(job, entries, Via.FEED if is_feed else Via.SITEMAP, links)
    await frontier.add_many_links(found)
    frontier.batch.sitemap_entries[job.id] = "\n".join(entry.url for entry in entries).encode()
    for entry in entries:
        if entry.modified and (modified := entry.modified_time):
            frontier.batch.sitemap_dates[entry.url] = modified
    return has_new


def _check_entries(
    job: Job, entries: Sequence[SitemapEntry], via: Via, links: LinkFilter
) -> Iterator[DiscoveredLink]:
    # A sitemap that nothing links to stands in for links from the page that led to it.
    depth, chain = job.depth + (job.kind is JobKind.PAGE), (*job.redirects, job.url)
    excess = len(chain) - TRUSTED_NESTING
    for entry in {entry.url: entry for entry in entries}.values():  # some repeat one URL endlessly
        if not entry.is_sitemap:
            yield links.check(job, entry.url, via, depth, unproductive=max(0, excess - 1))
        elif len(chain) <= MAX_NESTING:
            nested = max(0, excess + 1)
            yield links.check(
                job,
                entry.url,
                via,
                depth,
                kind=JobKind.SITEMAP,
                unproductive=nested,
                redirects=chain,
            )
