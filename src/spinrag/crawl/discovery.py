"""From the links that were found to the URLs that are queued."""

from collections.abc import Iterable
from dataclasses import replace

from spinrag.crawl.frontier import Frontier
from spinrag.fetch.guard import AddressGuard, is_public
from spinrag.model.document import Link
from spinrag.model.job import WEAK, Job, Kind, Sighting, Via
from spinrag.model.seed import Seed
from spinrag.model.url import MAX_URL_CHARACTERS, SCHEMES, Base, host_of, origin_of, scheme_of
from spinrag.policy.admission import Admission
from spinrag.policy.scope import lies_beneath, looks_like_login, may_be_a_leaf, parent_of

REMEMBERED_URLS = 100_000  # spares the store the links that every page repeats
MAX_SITEMAP_LINES = 1_000


class Discovery:
    def __init__(self, frontier: Frontier, guard: AddressGuard) -> None:
        self.admission = Admission(())
        self._frontier = frontier
        self._guard = guard
        self._seeds: dict[int, Seed] = {}
        self._recent: dict[str, tuple[int, bool, int]] = {}

    def learn(self, seeds: Iterable[Seed]) -> None:
        for seed in seeds:
            known = self._seeds.get(seed.id)
            if known and len(known.roots) >= len(seed.roots):  # ours may not be committed yet
                continue
            self._seeds[seed.id] = seed
            self.admission.update(seed)
            self._guard.trust_seed(host_of(seed.url))
            for root in seed.roots if seed.private else ():
                self._guard.trust_move(host_of(root))

    @property
    def limits_depth(self) -> bool:
        return any(seed.options.max_depth is not None for seed in self._seeds.values())

    def offer_links(self, page: Job, links: Iterable[Link]) -> None:
        recent = self._recent
        if len(recent) > REMEMBERED_URLS:
            recent.clear()
        for url, via, _ in links:
            way = (page.seed, via in WEAK, page.depth + (via is not Via.REDIRECT))
            before = recent.get(url)
            if before is None or before[0] != way[0] or way < before:
                recent[url[: MAX_URL_CHARACTERS + 1]] = way
                self.offer(page, url, Kind.PAGE, via, way[2])

    def offer_sitemaps(self, page: Job, named: tuple[str, ...]) -> None:
        base = Base(origin_of(page.url) + "/robots.txt")
        found = {base.resolve(href): Via.ROBOTS for href in named[:MAX_SITEMAP_LINES]}
        found.setdefault(base.resolve("/sitemap.xml"), Via.CONVENTION)
        for url, via in found.items():
            if url:
                self.offer(page, url, Kind.SITEMAP, via, page.depth + 1)

    def offer(
        self,
        parent: Job,
        url: str,
        kind: Kind,
        via: Via,
        depth: int,
        trail: tuple[str, ...] = (),
        again: bool = False,
    ) -> None:
        url = url[: MAX_URL_CHARACTERS + 1]  # enough to refuse it, and to recognise it
        verdict, seed = self.admission.judge(url, kind, via, depth, parent.seed)
        self._frontier.sight(
            Sighting(url, kind, via, depth, seed, parent.id, verdict, trail, again)
        )

    def seed_moved(self, job: Job, target: str, address: str) -> None:
        """A seed's own redirect adds to its scope, unless it leads to a login."""
        if scheme_of(target) in SCHEMES and (
            looks_like_login(job.url) or not looks_like_login(target)
        ):
            self._widen(job.seed, target, private=bool(address) and not is_public(address))

    def seed_read(self, job: Job, links: Iterable[Link]) -> None:
        """A seed such as /docs/intro, with nothing beneath it, stands for the folder it is in."""
        is_prefix = self._seeds[job.seed].options.scope == "prefix"
        if is_prefix and may_be_a_leaf(job.url):
            pages = (link.url for link in links if link.via is not Via.IMAGE)
            if not any(lies_beneath(url, job.url) for url in pages):
                self._widen(job.seed, parent_of(job.url), private=True)

    def _widen(self, seed_id: int, root: str, private: bool) -> None:
        seed = self._seeds[seed_id]
        if root not in seed.roots:
            stays = host_of(root) in map(host_of, seed.roots)
            wider = replace(
                seed, roots=(*seed.roots, root), private=seed.private and (private or stays)
            )
            self.learn([wider])
            self._frontier.save_seed(wider)
