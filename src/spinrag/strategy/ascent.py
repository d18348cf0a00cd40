"""Path-ascending (Cothey 2004): a folder above a known URL may list what nothing links to."""

import re
from collections.abc import Iterator, Mapping

from spinrag.model.job import Lead, Via
from spinrag.model.url import is_web, split
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.binaries import binary_extension
from spinrag.policy.scope import parent_of
from spinrag.strategy.base import Setting, Step, Strategy

REMEMBERED_FOLDERS = 100_000
MAX_LEVELS = 20  # from the root: a deeper path is a trap, or has its data in its folders

_CLOSED = (Reason.NOT_FOUND, Reason.SOFT_404, Reason.BLOCKED, Reason.LOGIN, Reason.HTTP_ERROR)
_LISTING = re.compile(r"(?:index of|directory listing (?:for|of)|listing of)\b|.* - /", re.I)
# Apache (since 2.0, and before), nginx's fancyindex, lighttpd and Caddy.
_SORTING = re.compile(r"(?:[CO]=[A-Z][;&]?|[FV]=\d[;&]?)+|[NMSD]=[AD]|sort=\w+(?:&order=\w+)?")
_SORT_LINK = Verdict(State.SKIPPED, Reason.SORT_LINK)


class Ascent(Strategy):
    name = "ascent"

    def __init__(self, setting: Setting, saved: Mapping[str, str]) -> None:
        super().__init__(setting, saved)
        self._known: set[str] = set()  # the store knows the rest

    def consider(self, step: Step) -> None:
        job, seen = step.job, step.seen
        if job.via is Via.ASCENT and step.is_final and step.verdict.reason in _CLOSED:
            step.verdict = Verdict(State.SKIPPED, Reason.NO_LISTING, step.verdict.detail)
        if seen and job.url.endswith("/") and _LISTING.match(seen.document.title):
            for url, via, _ in seen.links:
                if url.startswith(job.url + "?") and _SORTING.fullmatch(url, len(job.url) + 1):
                    step.leads[url] = Lead(url, via, refusal=_SORT_LINK)
        if not self.setting.seed(job.seed).options.ascend or step.status is None:
            return
        if len(self._known) > REMEMBERED_FOLDERS:
            self._known.clear()
        linked = {link.url: link.via for link in seen.links} if seen else {}
        for url in (job.url, *linked):
            # A page ascends when it is fetched, so that a trap's links add nothing.
            if url == job.url or (linked[url] is Via.IMAGE or _is_file(url)):
                for folder in self._new_folders_above(url, job.seed):
                    if folder != job.url and folder not in linked:
                        step.leads[folder] = Lead(folder, Via.ASCENT, note=f"ascended from {url}")

    def _new_folders_above(self, url: str, seed: int) -> Iterator[str]:
        if url.startswith("gopher:") and len(split(url)[1]) <= 3:
            return
        folder = parent_of(url)
        while folder not in self._known and self.setting.in_scope(folder, seed):
            if folder.count("/") - 3 <= MAX_LEVELS and folder != url:
                self._known.add(folder)
                yield folder
            above = parent_of(folder[:-1]) if split(folder)[1] not in ("/", "/1/", "/1") else folder
            if above == folder:
                return
            folder = above


def _is_file(url: str) -> bool:
    return bool(binary_extension(url)) if is_web(url) else not url.endswith("/")
