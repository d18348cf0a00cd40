"""Picking, from all that the sources hold, the pages that link to the seeds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spinrag.crawl.run.seeds import enqueue_first
from spinrag.extensions.backlinks import queries
from spinrag.extensions.backlinks.source_context import SourceContext
from spinrag.extensions.backlinks.sources import source_at
from spinrag.extensions.backlinks.verification import (
    ALIAS,
    PAGE,
    REMARKS,
    STATE_NAME,
    Targets,
    Verification,
    saved_as,
)
from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.seed import Seed
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, host_of, origin_of
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.write import extension_state

MAX_PAGES = 10_000  # for one command
MAX_PAGES_OF_HOST = 500  # a link in a footer is on every page
MAX_ALIASES = 10_000
MAX_READINGS = 4  # a redirect may come after the page that links to it, or after another redirect


@dataclass(slots=True)
class Candidates:
    pages: defaultdict[tuple[Seed, str], list[str]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By the seed that they link to, and the source that says so."""
    aliases: dict[str, int] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)

    def queue(self, db: Database) -> None:
        for (seed, source), urls in self.pages.items():
            note = f"{source} says that it links to {seed.url}"
            enqueue_first(db, urls, Via.BACKLINK, seed, note)
            queries.adopt(db, urls, seed.id, note)
            requeue.requeue_fetched(db, urls)
        parts = {ALIAS + url: str(seed) for url, seed in self.aliases.items()}
        parts |= {
            PAGE + url: Verification.SAID.value for urls in self.pages.values() for url in urls
        }
        extension_state.save(db, [(STATE_NAME, *part) for part in parts.items()])
        settings.put(db, REMARKS, list(self.remarks))


def gather(db: Database, paths: Sequence[str], seeds: Sequence[Seed]) -> Candidates:
    """It changes nothing. What an earlier run has checked is left out."""
    sources = {path: source_at(Path(path)) for path in paths}
    fates = saved_as(PAGE, extension_state.load(db)[STATE_NAME])
    checked = {url for url, fate in fates.items() if fate != Verification.SAID}
    logins = {origin_of(s.url) for s in (*settings.load_seeds(db), *seeds) if s.credentials}
    picker = _Picker([seed for seed in seeds if seed.roots], checked, logins)
    witness = SourceContext(seeds, picker.remark)
    for _ in range(MAX_READINGS):
        aliases = len(picker.found.aliases)
        for path, source in sources.items():
            for url, links in source(witness):
                picker.take(url, links, one_line(Path(path).name))
        if len(picker.found.aliases) == aliases:
            break
    return picker.found


class _Picker:
    def __init__(self, seeds: Sequence[Seed], passed_over: set[str], logins: set[str]) -> None:
        self.found = Candidates(aliases={root: seed.id for seed in seeds for root in seed.roots})
        self._seeds = {seed.id: seed for seed in seeds}
        self._roots = dict(self.found.aliases)
        self._passed_over = passed_over
        self._logins = logins
        self._hosts = Counter[str]()
        self._taken = 0
        self._targets = Targets()
        for seed in seeds:
            self._targets.add_seed(seed)

    def remark(self, text: str) -> None:
        self.found.remarks[one_line(text)] = None

    def take(self, url: str, links: tuple[Link, ...], source: str) -> None:
        if links and links[0].via is Via.REDIRECT:
            self._take_redirect(url, links[0].url)
        elif url not in self._passed_over and len(url) <= MAX_URL_CHARACTERS:
            seeds = (self._targets.seed_at(to) for to, via, _ in links if via is not Via.IMAGE)
            own = self._targets.seed_at(url)  # a seed's pages are no backlinks to it
            if seed := next((seed for seed in seeds if seed and seed != own), None):
                self._take_page(url, self._seeds[seed], source)

    def _take_redirect(self, url: str, target: str) -> None:
        seed: int | None
        if url in self._roots and not looks_like_login(target):
            alias, seed = target, self._roots[url]
        else:
            alias, seed = url, self._targets.seed_at(target)
        if seed and not self._targets.seed_at(alias) and len(self.found.aliases) < MAX_ALIASES:
            self.found.aliases[alias] = seed
            self._targets.add_alias(alias, seed)

    def _take_page(self, url: str, seed: Seed, source: str) -> None:
        host, again = host_of(url), "the same command then takes the next"
        if origin_of(url) in self._logins:  # a request to it would carry the credentials
            return
        if self._taken >= MAX_PAGES:
            self.remark(f"--backlinks takes {MAX_PAGES:,} pages at a time; {again}")
        elif self._hosts[host] >= MAX_PAGES_OF_HOST:
            self.remark(f"--backlinks takes {MAX_PAGES_OF_HOST} pages of {host} at a time; {again}")
        else:
            self._passed_over.add(url)
            self._hosts[host] += 1
            self._taken += 1
            self.found.pages[seed, source].append(url)
