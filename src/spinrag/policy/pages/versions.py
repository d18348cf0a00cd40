"""Tells which folders of a site hold the versions of one manual, and which is the current one.

A name such as `1.2` may as well number a chapter or a release note. So a folder counts only if its
pages resemble those with the same names in a folder beside it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice, pairwise
from typing import NamedTuple

from spinrag.model.document import Document
from spinrag.policy.pages.list_pages import words_of
from spinrag.policy.pages.version_folders import UNVERSIONED, age_of, version_folders

SAMPLED_PAIRS = 5
MIN_PAGES = 3  # of a folder whose name alone says little: a bare number, or the only version
MIN_SIMILARITY = 0.5  # of the pairs of words on two versions of a page
MIN_SIMILARITY_SAME_TITLE = 0.15  # unrelated pages of one manual have about 0.05
COMPARED_CHARACTERS = 20_000

Folders = Mapping[str, set[str]]
"""This has, for the label of each folder, the rest of the URL of each page in it."""


class PageVersion(NamedTuple):
    label: str
    is_current: bool
    plain_url: str
    """All versions of the page have the same."""


class SiteVersions:
    """The versions of the pages of one site."""

    def __init__(
        self, canonicals: Mapping[str, str | None], load: Callable[[str], Document]
    ) -> None:
        """The keys of `canonicals` are the URLs of all pages. `load` returns the page at one."""
        self._canonicals, self._load = canonicals, load
        candidates: defaultdict[str, defaultdict[str, set[str]]]
        candidates = defaultdict(lambda: defaultdict(set))
        for url in canonicals:
            for before, label, rest in version_folders(url):
                candidates[before][label].add(rest)
        self._labels: dict[str, list[str]] = {}
        """This has the versions that follow each start of a URL, the current one first."""
        for before, folders in candidates.items():
            if labels := self._confirmed(before, folders):
                self._labels[before] = self._current_first(before, labels, folders)
        starts = (start for start, labels in self._labels.items() if UNVERSIONED in labels)
        self._unversioned_starts = set(starts)

    def of(self, url: str) -> PageVersion | None:
        for before, label, rest in version_folders(url):
            if label in (labels := self._labels.get(before, [])):
                return PageVersion(label, label == labels[0], before + rest)
        for before in _folders_above(url) if self._unversioned_starts else ():
            if before in self._unversioned_starts:
                return PageVersion(UNVERSIONED, self._labels[before][0] == UNVERSIONED, url)
        return None

    def _confirmed(self, before: str, folders: Folders) -> set[str]:
        labels: set[str] = set()
        for label in folders:
            pairs = list(islice(self._counterparts(before, label, folders), SAMPLED_PAIRS))
            if len(pairs) < (MIN_PAGES if label.isdigit() else 1):
                continue
            is_lone = len(pairs) == 1
            alike = [other for other, *urls in pairs if self._are_alike(label, urls, is_lone)]
            if 2 * len(alike) >= len(pairs):
                labels.update((label, *alike))
        if len(folders) == 1 and not labels:
            [(label, pages)] = folders.items()
            return {label} if "." in label and len(pages) >= MIN_PAGES else set()
        return labels

    def _counterparts(
        self, before: str, label: str, folders: Folders
    ) -> Iterator[tuple[str, str, str]]:
        """Yield the label of a nearby version, and the URLs of one page here and there."""
        nearest = sorted(folders, key=lambda other: abs(age_of(other) - age_of(label)))
        others = [other for other in nearest[:SAMPLED_PAIRS] if other != label]
        for rest in sorted(folders[label] - {""}):
            url = f"{before}{label}/{rest}"
            if before + rest in self._canonicals:
                yield UNVERSIONED, url, before + rest
            elif other := next((other for other in others if rest in folders[other]), None):
                yield other, url, f"{before}{other}/{rest}"

    def _are_alike(self, label: str, urls: list[str], is_lone: bool) -> bool:
        """One page alone must keep its very title, which the notes of two releases do not."""
        pages = [self._load(url) for url in urls]
        one, other = (set(pairwise(words_of(page.text[:COMPARED_CHARACTERS]))) for page in pages)
        is_named_alike = words_of(pages[0].title) == words_of(pages[1].title)
        is_retitled = is_lone and pages[0].title != pages[1].title
        if is_retitled or (label.isdigit() and not is_named_alike):
            return False
        is_likely = is_named_alike and not label.isdigit()
        least = MIN_SIMILARITY_SAME_TITLE if is_likely else MIN_SIMILARITY
        return bool(one and other) and len(one & other) >= least * len(one | other)

    def _current_first(self, before: str, labels: set[str], folders: Folders) -> list[str]:
        """The current version is the one that others name as canonical, or else the newest."""
        votes = Counter[str]()
        for label in labels.intersection(folders):
            for rest in folders[label]:
                canonical = self._canonicals[f"{before}{label}/{rest}"] or ""
                if canonical.startswith(before) and canonical.endswith(rest):
                    named = canonical.removeprefix(before).removesuffix(rest).rstrip("/")
                    votes[named or UNVERSIONED] += 1
        return sorted(labels, key=lambda label: (-votes[label], age_of(label), label))


def _folders_above(url: str) -> Iterator[str]:
    """Yield the folders that hold a URL, the innermost first."""
    return (url[: end + 1] for end in reversed(range(len(url))) if url[end] == "/")
