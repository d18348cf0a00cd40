"""From the links that were found to the URLs that are queued."""

from collections.abc import Container, Iterable
from dataclasses import replace
from typing import NamedTuple

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.fetch.dns import hostname_of
from spinrag.fetch.guard import AddressGuard, has_private_name, is_public
from spinrag.model.document import Link
from spinrag.model.job import WEAK, Candidate, DiscoveredLink, Job, JobKind, Via
from spinrag.model.seed import Seed
from spinrag.model.url import MAX_URL_CHARACTERS, WEB_SCHEMES, Base, host_of, origin_of, scheme_of
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.policy.traps.url_pattern import refines
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.policy.urls.filter import UrlFilter
from spinrag.policy.urls.priority import PriorityPolicy
from spinrag.policy.urls.scope import lies_beneath, may_be_a_leaf, parent_of

REMEMBERED_URLS = 100_000  # spares the store the links that every page repeats
MAX_SITEMAP_LINES = 1_000


class _Way(NamedTuple):
    """The best that is known of how a URL can be reached."""

    seed: int
    is_weak: bool
    depth: int
    barren: int


class LinkFilter:
    def __init__(
        self,
        frontier: Frontier,
        guard: AddressGuard,
        logins: frozenset[str],
        course: PriorityPolicy,
        copies: bool,
    ) -> None:
        """`logins` are the origins for which this run has credentials."""
        self._course = course
        self.admission = UrlFilter((), copies)
        self.frontier = frontier
        self.may_guess = True
        self._guard = guard
        self._logins = logins
        self._seeds: dict[int, Seed] = {}
        self._recent: dict[str, _Way] = {}
        self._requisites: set[str] = set()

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
    def depth_limit(self) -> int:
        """The deepest that any seed is limited to. Depths past it need not be exact."""
        return max(seed.options.max_depth or 0 for seed in self._seeds.values())

    def lock_on(self, url: str) -> Verdict | None:
        if self.admission.has_login(url) and (origin := origin_of(url)) not in self._logins:
            return Verdict(State.QUEUED, Reason.LOGIN, f"this run has no credentials for {origin}")
        return None

    def is_new(self, url: str) -> bool:
        return url not in self._recent

    def as_now_known(self, job: Job) -> Job:
        """A page with new text may have linked to it since it was buffered.

        But new text on a list says nothing for the thousand ways to filter and sort that list.
        """
        way = self._recent.get(job.url) if job.barren else None
        barren = min(job.barren, way.barren) if way else job.barren
        barren = barren or int(refines(job.url, job.referrer))
        return job if barren == job.barren else replace(job, barren=barren)

    def with_harm_marked(
        self, links: Iterable[Link], actions: Container[str] = ()
    ) -> tuple[Link, ...]:
        """Return the links, with those marked that must not be followed with credentials.

        `actions` are the URLs that the markup of the page shows to be such.
        """
        return tuple(
            link._replace(via=Via.HARMFUL)
            if link.via is not Via.IMAGE
            and self.admission.has_login(link.url)
            and (link.url in actions or is_destructive(link.url, link.text))
            else link
            for link in links
        )

    def offer_links(self, page: Job, links: Iterable[Link], barren: int) -> None:
        recent = self._recent
        if self.admission.has_logins:  # stored links may date from before there were credentials
            links = self.with_harm_marked(links)
        if len(recent) > REMEMBERED_URLS:
            recent.clear()
        for url, via, text in links:
            depth, is_weak = page.depth + (via is not Via.REDIRECT), via in WEAK
            known = recent.get(url)
            if known is None or known.seed != page.seed or is_weak < known.is_weak:
                way = _Way(page.seed, is_weak, depth, barren)
            elif not is_weak and (depth < known.depth or barren < known.barren):
                way = _Way(page.seed, False, min(depth, known.depth), min(barren, known.barren))
            else:
                continue
            recent[url] = way
            self.offer(page, url, JobKind.PAGE, via, depth, way.barren, text=text)

    def offer_lead(self, page: Job, lead: Candidate, barren: int) -> None:
        url, via = lead.url[: MAX_URL_CHARACTERS + 1], lead.via
        parent, depth = lead.origin or (page.id, page.depth)
        depth += via is not Via.ASCENT or not depth
        verdict, seed = self.admission.judge(url, lead.kind, via, depth, page.seed)
        if verdict is QUEUED:
            verdict = lead.refusal or QUEUED
        priority = lead.priority
        if priority is None:
            priority = self._course.priority_of(url, "", barren) if verdict is QUEUED else 0
        if via is not Via.ASCENT:  # a guess is no link, and a link may yet come
            self._recent.setdefault(url, _Way(seed, verdict is not QUEUED, depth, barren))
        way = (url, lead.kind, via, depth, seed, parent, verdict)
        self.frontier.sight(
            DiscoveredLink(*way, barren=barren, priority=priority, note=lead.note, memo=lead.memo)
        )

    def offer_requisite(self, carrier: Job, url: str, trail: tuple[str, ...]) -> bool:
        """Whether it is new."""
        if url in self._requisites:
            return False
        if len(self._requisites) > REMEMBERED_URLS:
            self._requisites.clear()
        self._requisites.add(url)
        self.offer(carrier, url, JobKind.REQUISITE, Via.REQUISITE, carrier.depth + 1, trail=trail)
        return True

    def offer_sitemaps(self, page: Job, named: tuple[str, ...]) -> None:
        if not self._course.reads_sitemaps:
            return
        base = Base(origin_of(page.url) + "/robots.txt")
        found = {base.resolve(href): Via.ROBOTS for href in named[:MAX_SITEMAP_LINES]}
        if self.may_guess:
            found.setdefault(base.resolve("/sitemap.xml"), Via.CONVENTION)
        for url, via in found.items():
            if url:
                self.offer(page, url, JobKind.SITEMAP, via, page.depth + 1)

    def offer(
        self,
        parent: Job,
        url: str,
        kind: JobKind,
        via: Via,
        depth: int,
        barren: int = 0,
        trail: tuple[str, ...] = (),
        again: bool = False,
        text: str = "",
    ) -> None:
        url = url[: MAX_URL_CHARACTERS + 1]  # enough to refuse it, and to recognise it
        verdict, seed = self.admission.judge(url, kind, via, depth, parent.seed)
        if kind is JobKind.REQUISITE:  # first, so that a crawl which is stopped has whole pages
            priority = -1
        else:
            priority = self._course.priority_of(url, text, barren) if verdict is QUEUED else 0
        way = (url, kind, via, depth, seed, parent.id, verdict)
        memo = parent.memo if trail else ""  # past a redirect it is still the same job
        self.frontier.sight(DiscoveredLink(*way, trail, barren, priority, again, memo=memo))

    def seed_moved(self, job: Job, target: str, address: str) -> None:
        """A seed's own redirect adds to its scope, unless it leads to a login.

        A recrawl first looks at the rest of the site, which may all lead to a parking page. If
        the move is real, it makes a second attempt at the seed.
        """
        if job.is_recrawled and job.last and job.last.has_text and not job.attempts:
            return
        if scheme_of(target) in WEB_SCHEMES and (
            looks_like_login(job.url) or not looks_like_login(target)
        ):
            private = not is_public(address) if address else has_private_name(hostname_of(job.url))
            self._widen(job.seed, target, private)

    def seed_read(self, job: Job, links: Iterable[Link]) -> None:
        """A seed such as /docs/intro, with nothing beneath it, stands for the folder it is in."""
        seed = self._seeds[job.seed]
        leaf = seed.url if job.url == seed.url + "/" else job.url  # the server added the slash
        if seed.options.scope == "prefix" and may_be_a_leaf(leaf):
            pages = (
                link.url for link in links if link.via is not Via.IMAGE and link.url != job.url
            )
            if not any(lies_beneath(url, leaf) for url in pages):
                self._widen(job.seed, parent_of(leaf), private=True)

    def _widen(self, seed_id: int, root: str, private: bool) -> None:
        seed = self._seeds[seed_id]
        if root not in seed.roots:
            stays = host_of(root) in map(host_of, seed.roots)
            wider = replace(
                seed, roots=(*seed.roots, root), private=seed.private and (private or stays)
            )
            self.learn([wider])
            self.frontier.save_seed(wider)
