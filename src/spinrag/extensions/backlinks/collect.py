"""Selecting the pages that link to the seeds from all the pages in the sources."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spinrag.extensions.backlinks.verification import LinkTargets
from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.seed import Seed
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, host_of, origin_of
from spinrag.policy.politeness.block_detection import looks_like_login

MAX_PAGES = 10_000  # One command takes at most this many pages.
MAX_PAGES_OF_HOST = 500  # A link in a footer is on every page.
MAX_ALIASES = 10_000
MAX_PASSES = 4  # A redirect may come after the page that links to it, or after another redirect.

SourcePage = tuple[str, tuple[Link, ...]]
"""This is a URL and its links. A redirect has one link, to its target."""
Warn = Callable[[str], None]
Source = Callable[[Sequence[Seed], Warn], Iterator[SourcePage]]
"""A source yields its pages, and may be read more than once."""


@dataclass(slots=True)
class Referrers:
    """The pages that the sources say link to a seed."""

    pages: dict[tuple[Seed, str], list[str]] = field(default_factory=dict)
    """The key is the seed that the pages link to, and the source that says so."""
    aliases: dict[str, int] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)


def collect_candidates(
    sources: Mapping[str, Source], seeds: Sequence[Seed], checked: set[str], logins: set[str]
) -> Referrers:
    """Find the pages that link to a seed, except `checked` URLs and the origins in `logins`."""
    collector = _Collector([seed for seed in seeds if seed.roots], checked, logins)
    for _ in range(MAX_PASSES):
        aliases = len(collector.found.aliases)
        for path, source in sources.items():
            for url, links in source(seeds, collector.warn):
                collector.add(url, links, one_line(Path(path).name))
        if len(collector.found.aliases) == aliases:
            break
    return collector.found


class _Collector:
    def __init__(self, seeds: Sequence[Seed], excluded: set[str], logins: set[str]) -> None:
        self.found = Referrers(aliases={root: seed.id for seed in seeds for root in seed.roots})
        self._seeds = {seed.id: seed for seed in seeds}
        self._roots = dict(self.found.aliases)
        self._excluded = excluded
        self._logins = logins
        self._hosts = Counter[str]()
        self._taken = 0
        self._targets = LinkTargets()
        for seed in seeds:
            self._targets.add_seed(seed)

    def warn(self, text: str) -> None:
        self.found.warnings[one_line(text)] = None

    def add(self, url: str, links: tuple[Link, ...], source: str) -> None:
        if links and links[0].via is Via.REDIRECT:
            self._add_redirect(url, links[0].url)
        elif url not in self._excluded and len(url) <= MAX_URL_CHARACTERS:
            seeds = (self._targets.seed_at(to) for to, via, _ in links if via is not Via.IMAGE)
            own = self._targets.seed_at(url)  # A seed's own pages are no backlinks to it.
            if seed := next((seed for seed in seeds if seed and seed != own), None):
                self._add_page(url, self._seeds[seed], source)

    def _add_redirect(self, url: str, target: str) -> None:
        seed: int | None
        if url in self._roots and not looks_like_login(target):
            alias, seed = target, self._roots[url]
        else:
            alias, seed = url, self._targets.seed_at(target)
        if seed and not self._targets.seed_at(alias) and len(self.found.aliases) < MAX_ALIASES:
            self.found.aliases[alias] = seed
            self._targets.add_alias(alias, seed)

    def _add_page(self, url: str, seed: Seed, source: str) -> None:
        host, again = host_of(url), "the same command then takes the next"
        if origin_of(url) in self._logins:  # A request to it would carry the credentials.
            return
        if self._taken >= MAX_PAGES:
            self.warn(f"--backlinks takes {MAX_PAGES:,} pages at a time; {again}")
        elif self._hosts[host] >= MAX_PAGES_OF_HOST:
            self.warn(f"--backlinks takes {MAX_PAGES_OF_HOST} pages of {host} at a time; {again}")
        else:
            self._excluded.add(url)
            self._hosts[host] += 1
            self._taken += 1
            self.found.pages.setdefault((seed, source), []).append(url)
