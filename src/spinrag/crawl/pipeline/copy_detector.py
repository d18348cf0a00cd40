"""Telling, while a host is crawled, whether a page only repeats one that was fetched before."""

from functools import partial

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.model.job import Job
from spinrag.model.visit import ParsedPage
from spinrag.policy.low_yield.views import rearranges
from spinrag.policy.pages.copies import canonical_of, confirms_canonical, copy_hash, copy_key
from spinrag.store.read import originals
from spinrag.system.bounded import BoundedCache

REMEMBERED_PAGES = 50_000


class CopyDetector:
    """Finds copies for `YieldTracker`, which cannot wait until the store has deduplicated them."""

    def __init__(self, frontier: Frontier) -> None:
        self._in_store = frontier.in_store
        self._first_jobs = BoundedCache[int, int](REMEMBERED_PAGES)

    async def is_copy(self, job: Job, page: ParsedPage, digest: bytes, is_expected: bool) -> bool:
        """With `is_expected`, also look in the store, for an original from an earlier run."""
        first_job = self._first_jobs.use_or_add(copy_hash(digest, page.document), job.id)
        is_repeated = first_job != job.id
        canonical = canonical_of(page.links)
        if canonical == job.url:
            return False
        if is_expected and not is_repeated:
            key = copy_key(digest, page.document)
            is_repeated = await self._in_store(partial(originals.has_key, key=key, besides=job.id))
        if is_repeated or not (canonical and (is_expected or page.unproductive)):
            return is_repeated
        original = await self._in_store(partial(originals.document_at, url=canonical))
        if original is None:
            return False
        is_view = rearranges(job.url, page, canonical, original)
        return is_view or confirms_canonical(page.document, original)
