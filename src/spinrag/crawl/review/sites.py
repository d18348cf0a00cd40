"""Groups pages into the sites that a recrawl reviews, and estimates how far a symptom extends.

A site is what one seed has on one origin, so that a failure of /docs/ is seen beside a healthy
/blog/. The seeds that have only a few pages there form one site together.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from spinrag.store.db.database import Database
from spinrag.store.recrawl import runs, sites
from spinrag.store.recrawl.sites import SitePage

SAMPLE_PAGES = 10
MIN_PAGES_OF_A_SEED = 10
POOLED = 0  # in the place of the id of a seed


@dataclass(frozen=True, slots=True)
class ReviewedSite:
    origin: str
    seed: int
    pages: list[SitePage]
    sample: Collection[int] | None
    """These are the ids of the pages that were picked at random, once that has been done."""

    @property
    def has_queued_pages(self) -> bool:
        """This is true if the run was stopped, or the host suspended, with pages still queued."""
        return any(page.is_queued and not page.is_done for page in self.pages)

    def unfetched(self) -> list[int]:
        return [page.id for page in self.pages if page.can_be_fetched and not page.is_done]

    def estimate(self, ids: set[int]) -> float:
        """Estimate how many pages show what those with these `ids` have shown.

        The pages that were due are no fair sample of the others, so they are used as one only in
        a run that did not get to all that it had queued.
        """
        fetched = ids | {page.id for page in self.pages if page.is_done}
        rest = [page for page in self.pages if page.id not in fetched]
        sample = fetched.intersection(self.sample or ())
        if not sample and self.has_queued_pages:
            sample = fetched
        return len(ids) + (len(rest) * len(ids & sample) / len(sample) if sample else 0)


class ReviewedSites:
    """This loads sites, and remembers the samples of one run."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._samples: dict[tuple[str, int], list[int]] = {}

    def of_origin(self, origin: str, recrawl: int) -> dict[int, ReviewedSite]:
        """Return the sites of an origin by seed. There is always one for `POOLED`."""
        pages = list(sites.pages_of(self._db, origin, recrawl))
        sizes = Counter(page.seed for page in pages)
        grouped = defaultdict[int, list[SitePage]](list, {POOLED: []})
        for page in pages:
            grouped[page.seed if sizes[page.seed] >= MIN_PAGES_OF_A_SEED else POOLED].append(page)
        return {
            seed: ReviewedSite(origin, seed, own, self._samples.get((origin, seed)))
            for seed, own in grouped.items()
        }

    def queue_sample(self, site: ReviewedSite) -> bool:
        """Queue a sample of the pages that were not due, once. Return whether any was queued."""
        if site.sample is not None:
            return False
        unfetched = site.unfetched()
        sample = random.sample(unfetched, min(SAMPLE_PAGES, len(unfetched)))
        self._samples[site.origin, site.seed] = sample
        front = [page.id for page in site.pages if page.depth == 0 and page.can_be_fetched][:1]
        return self.queue([*front, *sample])

    def queue(self, ids: Iterable[int]) -> bool:
        with self._db.transaction():
            return runs.queue_once(self._db, ids)
