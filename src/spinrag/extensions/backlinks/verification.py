"""What counts as a link to a seed, and what is stored of the pages that were checked for one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from urllib.parse import unquote

from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.seed import Seed
from spinrag.model.url import rule_paths_of, split
from spinrag.policy.urls.scope import folder_of, may_be_page_or_folder, service_of

STATE_NAME = "backlinks"  # under which the extension's state is stored

# A saved key is one of these, and a URL.
PAGE = "page "  # with its Verification
ALIAS = "alias "  # a seed, or a redirect to or from one, with the id of that seed
LINKED = "linked "  # a page that the crawl would have come to anyway

REMARKS = "backlink_remarks"
"""The setting that holds what there is to say of the sources."""


class Verification(StrEnum):
    SAID = "said"
    CONFIRMED = "confirmed"
    DENIED = "denied"


def _target(url: str) -> str:
    return unquote(rule_paths_of(url)[0])


class Targets:
    """What a backlink may lead to: a seed, a redirect to it or, if it is a folder, a page in it."""

    def __init__(self) -> None:
        self._pages: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        self._folders: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)

    def add_seed(self, seed: Seed) -> None:
        for root in seed.roots:
            self.add_alias(root, seed.id)
            name = split(root)[1].rpartition("/")[2]
            if "?" not in root and (
                not name or name.startswith("index.") or may_be_page_or_folder(root)
            ):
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
