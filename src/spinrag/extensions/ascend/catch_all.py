"""Detecting catch-all pages, which a server sends instead of an error for a missing folder.

A probe requests a made-up folder: in the root, and in a top folder where a guess gave a page.
"""

from collections.abc import Mapping
from urllib.parse import unquote

from spinrag.model.job import FIRST, Candidate, Job, Via
from spinrag.model.url import is_web, site_of, split
from spinrag.model.visit import ParsedPage
from spinrag.policy.pages.autoindex import is_listing
from spinrag.policy.pages.soft_404 import SOFT_404_CHARACTERS, says_missing
from spinrag.policy.traps.novelty import PageSample, tokens_of
from spinrag.policy.traps.probes import head_and_tail
from spinrag.system.bounded import BoundedCache

PROBE_NAME = "spinrag-probe"
MAX_HOPS = 3
MAX_OWN_SHARE = 0.1  # A page with more than this share of words of its own is no catch-all page.
MAX_UNRELATED_PAGES = 5  # More such pages under a catch-all top folder are generated.

_UNRELATED = "unrelated "
_NOTE = "made up, to learn what the server answers for a folder that is not there"
_ANY_FOLDER = "the server gives a page for any folder there"


def probe_in(folder: str) -> Candidate:
    return Candidate(
        f"{folder}{PROBE_NAME}/", Via.ASCENT, priority=FIRST, note=_NOTE, is_guess=True
    )


def top_folder(url: str) -> str:
    """Return the first folder in the path of `url`, or the root if `url` lies no deeper."""
    origin, target = split(url)
    top, _, rest = target.partition("?")[0][1:].partition("/")
    return f"{origin}/{top}/" if rest else f"{origin}/"


def _is_probe(url: str) -> bool:
    return url.partition("?")[0].rstrip("/").endswith(f"/{PROBE_NAME}")


def _folder_key(folder: str) -> str:
    return site_of(folder) + split(folder)[1]


def redirects_away(job: Job, target: str, is_temporary: bool) -> bool:
    """Return whether a guess redirects neither into its folder nor to the folder's new place."""
    folder, path = split(job.redirects[0] if job.redirects else job.url)[1], split(target)[1]
    stays = site_of(target) == site_of(job.url) and (path + "/").startswith(folder)
    has_moved = not is_temporary and path.endswith("/") and "?" not in path
    is_followed = _is_probe(target) if _is_probe(folder) else stays or has_moved
    return len(job.redirects) >= MAX_HOPS or not is_followed


class CatchAllDetector:
    """Holds what the probes of one host have shown."""

    def __init__(self, saved: Mapping[str, str], first_url_by_text: BoundedCache[int, str]) -> None:
        self._state = dict(saved)
        """Each probed folder has the title words and text words of its page, on a line each.

        With `_UNRELATED` before it, a folder has the number of unrelated pages under it.
        """
        self._unsaved: dict[str, str] = {}
        self._first_url_by_text = first_url_by_text

    def checkpoint(self) -> Mapping[str, str]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def covers(self, url: str) -> bool:
        """Return whether guesses in the top folder of `url` give only catch-all pages."""
        return self._unrelated_pages(_folder_key(top_folder(url))) > MAX_UNRELATED_PAGES

    def _unrelated_pages(self, folder: str) -> int:
        return int(self._state.get(_UNRELATED + folder, 0))

    def _put(self, key: str, value: str) -> None:
        self._state[key] = self._unsaved[key] = value

    def find_evidence(self, guess: Job, page: ParsedPage) -> str:
        """Return the evidence that `page` is not the folder that was requested, or ""."""
        url, path = guess.url, split(guess.url)[1]
        if not is_web(url) or path == "/":
            return ""
        text = head_and_tail(PageSample.of(url, page.document))
        url_words = set(tokens_of(f"{url} {unquote(path)} {PROBE_NAME}"))
        title, words = (
            set(tokens_of(some)) - url_words for some in (page.document.whole_title, text)
        )
        root, top = f"{site_of(url)}/", _folder_key(top_folder(url))
        if _is_probe(url):
            probe_page = "\n".join(" ".join(sorted(some)) for some in (title, words))
            self._put(top, probe_page)
            return _ANY_FOLDER
        if is_listing(url, page):
            return ""
        links = {link.url for link in page.links} - {url}
        is_unrelated = guess.referrer not in links
        if probe_page := self._state.get(top) or self._state.get(root, ""):
            probe_title, probe_words = (
                set(line.split()) - url_words for line in probe_page.split("\n")
            )
            own = [word for word in words - probe_words if word.isalpha()]
            if (is_unrelated and title == probe_title) or len(own) <= MAX_OWN_SHARE * len(words):
                return "a made-up folder gives the same page"
        if is_unrelated and top != root and top in self._state:
            self._put(_UNRELATED + top, str(self._unrelated_pages(top) + 1))
            if self.covers(url):
                return _ANY_FOLDER
        if any(link.startswith(url) for link in links):
            return ""
        if len(text) < SOFT_404_CHARACTERS and says_missing(text.replace(path, "")):
            return "its page says that it is missing"
        # A guess may be answered before its probe is, so compare it with the earlier guesses too.
        first = self._first_url_by_text.use_or_add(hash((root, frozenset(words))), url)
        return "" if first == url else f"it gives the same page as {first}"
