"""What a server sends in the place of a folder that it does not have, if not an error status.

A probe asks for a made-up folder: in the root, and in a top folder where a guess gave a page.
"""

from collections import Counter
from collections.abc import Mapping
from urllib.parse import unquote

from spinrag.model.job import FIRST, Candidate, Job, Via
from spinrag.model.url import is_web, site_of, split
from spinrag.model.visit import ParsedPage
from spinrag.policy.pages.autoindex import is_listing
from spinrag.policy.pages.soft_404 import SOFT_404_CHARACTERS, says_missing
from spinrag.policy.traps.novelty import PageSample, tokens_of
from spinrag.policy.traps.probes import head_and_tail

MADE_UP = "spinrag-probe"
MAX_HOPS = 3
OWN_SHARE = 0.1  # of its words: a page with more that the stand-in lacks is another page
MAX_STRANGERS = 5  # under a top folder that answers anything; more are written to order
REMEMBERED_PAGES = 100_000

_NOTE = "made up, to learn what the server answers for a folder that is not there"
_ANY = "the server gives a page for any folder there"


def probe_in(folder: str) -> Candidate:
    return Candidate(f"{folder}{MADE_UP}/", Via.ASCENT, priority=FIRST, note=_NOTE, is_guess=True)


def top_folder(url: str) -> str:
    """The first on the way to `url`, or the root if `url` lies no deeper."""
    origin, target = split(url)
    top, _, rest = target.partition("?")[0][1:].partition("/")
    return f"{origin}/{top}/" if rest else f"{origin}/"


def _is_probe(url: str) -> bool:
    return url.partition("?")[0].rstrip("/").endswith(f"/{MADE_UP}")


def _area(folder: str) -> str:
    return site_of(folder) + split(folder)[1]


def sends_away(job: Job, target: str, is_temporary: bool) -> bool:
    """Whether the redirect of a guess leads neither into that folder, nor to where it has moved."""
    folder, path = split(job.redirects[0] if job.redirects else job.url)[1], split(target)[1]
    stays = site_of(target) == site_of(job.url) and (path + "/").startswith(folder)
    has_moved = not is_temporary and path.endswith("/") and "?" not in path
    is_followed = _is_probe(target) if _is_probe(folder) else stays or has_moved
    return len(job.redirects) >= MAX_HOPS or not is_followed


class CatchAllDetector:
    def __init__(self, saved: Mapping[str, str]) -> None:
        self._blanks = dict(saved)
        """By area, the title and the words of what its probe got, on a line each."""
        self._unsaved: dict[str, str] = {}
        self._strangers = Counter[str]()
        self._first_with: dict[int, str] = {}

    def unsaved(self) -> Mapping[str, str]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def are_all_under(self, url: str) -> bool:
        """Whether guesses in the top folder of `url` have proved to give nothing else."""
        return self._strangers[_area(top_folder(url))] > MAX_STRANGERS

    def sign_in(self, guess: Job, page: ParsedPage) -> str:
        """What shows that `page` is not the folder that was asked for. Empty if nothing does."""
        url, path = guess.url, split(guess.url)[1]
        if not is_web(url) or path == "/":
            return ""
        text = head_and_tail(PageSample(url, page.document.title, page.document.text))
        echo = set(tokens_of(f"{url} {unquote(path)} {MADE_UP}"))
        title, words = (set(tokens_of(some)) - echo for some in (page.document.title, text))
        root, top = f"{site_of(url)}/", _area(top_folder(url))
        if _is_probe(url):
            blank = "\n".join(" ".join(sorted(some)) for some in (title, words))
            self._blanks[top] = self._unsaved[top] = blank
            return _ANY
        if is_listing(url, page):
            return ""
        links = {link.url for link in page.links} - {url}
        is_stranger = guess.referrer not in links
        if blank := self._blanks.get(top) or self._blanks.get(root, ""):
            its_title, its_words = (set(line.split()) - echo for line in blank.split("\n"))
            own = [word for word in words - its_words if word.isalpha()]
            if (is_stranger and title == its_title) or len(own) <= OWN_SHARE * len(words):
                return "a made-up folder gives the same page"
        if is_stranger and top != root and top in self._blanks:
            self._strangers[top] += 1
            if self.are_all_under(url):
                return _ANY
        if any(link.startswith(url) for link in links):
            return ""
        if len(text) < SOFT_404_CHARACTERS and says_missing(text.replace(path, "")):
            return "its page says that it is missing"
        return self._twin_of(url, hash((root, frozenset(words))))

    def _twin_of(self, url: str, gist: int) -> str:
        """For the guesses that are answered before their probe is."""
        if len(self._first_with) > REMEMBERED_PAGES:
            self._first_with.clear()
        first = self._first_with.setdefault(gist, url)
        return "" if first == url else f"it gives the same page as {first}"
