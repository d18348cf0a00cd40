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

STATE_NAME = "backlinks"  # The extension's state is stored under this name.

# A saved key is one of these prefixes, followed by a URL.
PAGE = "page "  # The value is the page's Verification.
ALIAS = "alias "  # The URL is a seed, or a redirect to or from one. The value is the seed's id.
LINKED = "linked "  # The crawl would have come to this page anyway.

WARNINGS = "backlink_remarks"
"""This setting holds the warnings about the sources."""


class Verification(StrEnum):
    UNCHECKED = "said"
    CONFIRMED = "confirmed"
    DENIED = "denied"


def _target(url: str) -> str:
    return unquote(rule_paths_of(url)[0])


class LinkTargets:
    """The valid targets of a backlink: a seed, a redirect to it, or a page in a seed's folder."""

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
        above = (path[:end] + "/" for end, character in enumerate(path + "/") if character == "/")
        found = (pages.get(target), pages.get(path), *reversed([*map(folders.get, above)]))
        return next(filter(None, found), None)

    def linked_by(self, links: Iterable[Link]) -> bool:
        return any(self.seed_at(url) for url, via, _ in links if via is not Via.IMAGE)


def with_prefix(prefix: str, saved: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix(prefix): saved[key] for key in saved if key.startswith(prefix)}


def load_targets(saved: Mapping[str, str], seed: Callable[[int], Seed]) -> LinkTargets:
    targets = LinkTargets()
    for url, id in with_prefix(ALIAS, saved).items():
        targets.add_seed(seed(int(id)))
        targets.add_alias(url, int(id))
    return targets
