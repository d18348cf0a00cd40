"""A page that is said to link to a seed has to show that it does."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from functools import cached_property
from urllib.parse import unquote

from spinrag.crawl.extension import ExtensionContext, PageEvent, Strategy
from spinrag.model.document import Link
from spinrag.model.job import WEAK, Job, Via
from spinrag.model.schemes.gopher import is_gopher, selector_paths
from spinrag.model.seed import Seed
from spinrag.model.url import host_of, split
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.urls.scope import folder_of, may_be_a_leaf, service_of

# A saved key is one of these, and a URL.
PAGE = "page "  # with its Fate
ALIAS = "alias "  # a seed, or a redirect to or from one, with the id of that seed
LINKED = "linked "  # a page that the crawl would have come to anyway

REMARKS = "backlink_remarks"
"""The setting that holds what there is to say of the sources."""

_UNCONFIRMED = Verdict(State.FETCHED, Reason.NO_BACKLINK)


class Verification(StrEnum):
    SAID = "said"
    CONFIRMED = "confirmed"
    DENIED = "denied"


def _target(url: str) -> str:
    return unquote(selector_paths(url)[0] if is_gopher(url) else split(url)[1])


class Targets:
    """What a backlink may lead to: a seed, a redirect to it or, if it is a folder, a page in it."""

    def __init__(self) -> None:
        self._pages: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        self._folders: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)

    def add_seed(self, seed: Seed) -> None:
        for root in seed.roots:
            self.add_alias(root, seed.id)
            name = split(root)[1].rpartition("/")[2]
            if "?" not in root and (not name or name.startswith("index.") or may_be_a_leaf(root)):
                self._folders[service_of(root)].setdefault(unquote(folder_of(root)), seed.id)

    def add_alias(self, url: str, seed: int) -> None:
        self._pages[service_of(url)].setdefault(_target(url), seed)

    def seed_at(self, url: str) -> int | None:
        if (pages := self._pages.get(site := service_of(url))) is None:
            return None
        target, folders = _target(url), self._folders[site]
        path = target.partition("?")[0]
        above = (path[:end] + "/" for end, sign in enumerate(path + "/") if sign == "/")
        found = (pages.get(target), pages.get(path), *reversed([*map(folders.get, above)]))
        return next(filter(None, found), None)

    def are_among(self, links: Iterable[Link]) -> bool:
        return any(self.seed_at(url) for url, via, _ in links if via is not Via.IMAGE)


def saved_as(kind: str, saved: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix(kind): value for key, value in saved.items() if key.startswith(kind)}


def targets_in(saved: Mapping[str, str], seed: Callable[[int], Seed]) -> Targets:
    targets = Targets()
    for url, id in saved_as(ALIAS, saved).items():
        targets.add_seed(seed(int(id)))
        targets.add_alias(url, int(id))
    return targets


class Backlinks(Strategy):
    name = "backlinks"

    def __init__(self, setting: ExtensionContext, saved: Mapping[str, str]) -> None:
        super().__init__(setting, saved)
        self._saved = saved
        self._pages = set(saved_as(PAGE, saved))
        self._linked = set(saved_as(LINKED, saved))
        self._unsaved: dict[str, str] = {}

    @cached_property
    def _targets(self) -> Targets:
        """The seeds are not known before the first job."""
        return targets_in(self._saved, self.setting.seed)

    def unsaved(self) -> Mapping[str, str]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def consider(self, step: PageEvent) -> None:
        if not self._pages:
            return
        job = step.job
        if names := self._pages.intersection((*job.trail, job.url)):
            self._check(step, names)
        for url, via, _ in step.seen.links if step.seen else ():
            if url in self._pages and via not in WEAK and self.setting.in_scope(url, job.seed):
                if url not in self._linked and url not in names:
                    self._linked.add(url)
                    self._unsaved[LINKED + url] = ""

    def _check(self, step: PageEvent, names: set[str]) -> None:
        job, seen, verdict = step.job, step.seen, step.verdict
        self._targets.add_seed(self.setting.seed(job.seed))  # it may have moved
        onward = [Link(verdict.detail, Via.REDIRECT)] if verdict.state is State.REDIRECT else []
        if self._targets.are_among(seen.links if seen else onward):
            fate = Verification.CONFIRMED
        elif seen or verdict.reason is Reason.NOT_FOUND:
            fate = Verification.DENIED
        else:
            return
        self._unsaved |= {PAGE + name: fate.value for name in names}
        is_invited = job.via is Via.BACKLINK and self._linked.isdisjoint(names)
        if seen and fate is Verification.DENIED and is_invited and not self._is_at_home(job):
            step.turn_down(replace(_UNCONFIRMED, detail=step.verdict.detail))

    def _is_at_home(self, job: Job) -> bool:
        """Whether the user asked for its site, which a scope without bounds does not show."""
        seed = self.setting.seed(job.seed)
        is_near = seed.options.scope != "any" or host_of(job.url) in map(host_of, seed.roots)
        return is_near and self.setting.in_scope(job.url, job.seed)
