"""Path-ascending (Cothey 2004): a folder above a known URL may list what nothing links to."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from spinrag.crawl.extension import ExtensionContext, PageEvent, Strategy
from spinrag.extensions.ascend.catch_all import CatchAllDetector, probe_in, top_folder
from spinrag.model.job import WEAK, Candidate, Via
from spinrag.model.schemes.ftp import is_folder
from spinrag.model.schemes.gopher import is_gopher, item_at, path_for
from spinrag.model.url import is_web, origin_of, split
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.pages.autoindex import Branches, is_listing, sort_links
from spinrag.policy.urls.file_extensions import binary_extension

REMEMBERED_FOLDERS = 100_000
MAX_LEVELS = 40  # from the root: a deeper path is a trap, or has its data in its folders

_CLOSED = (
    *(Reason.NOT_FOUND, Reason.BLOCKED, Reason.LOGIN, Reason.HTTP_ERROR, Reason.SERVER_ERROR),
    *(Reason.REDIRECT_LOOP, Reason.BAD_REDIRECT, Reason.EMPTY),
)
_SORT_LINK = Verdict(State.SKIPPED, Reason.SORT_LINK)


def folders_above(url: str) -> list[str]:
    """The nearest first."""
    origin, target = split(url)
    above = _menus_above(url) if is_gopher(url) else _paths_above(target)
    return [origin + path for path in islice(above, MAX_LEVELS + 1) if path != target][::-1]


def _paths_above(target: str) -> Iterator[str]:
    path = target.partition("?")[0]
    return (path[: slash.end()] for slash in re.finditer("/", path))


def _menus_above(url: str) -> Iterator[str]:
    item = item_at(url)
    selector = item[1:].partition(b"?")[0].rstrip(b"/")
    repeats_type = selector.startswith(item[:1] + b"/")  # as older servers do
    selector = b"1" + selector[1:] if repeats_type else selector
    yield "/"
    for slash in re.finditer(b"/", selector):
        if slash.start() > repeats_type:
            yield path_for(b"1" + selector[: slash.start()])


def guesses_from(url: str, folders: list[str]) -> Iterator[Candidate]:
    """For these of the folders above `url`. Each server's probe goes before its guesses."""
    if is_web(url) and any(split(folder)[1] != "/" for folder in folders):
        yield probe_in(origin_of(url) + "/")
    yield from (Candidate(folder, Via.ASCENT, note=f"ascended from {url}") for folder in folders)


class PathAscending(Strategy):
    name = "ascent"

    def __init__(self, setting: ExtensionContext, saved: Mapping[str, str]) -> None:
        super().__init__(setting, saved)
        self._stand_ins = CatchAllDetector(saved)
        self._branches = Branches()
        self._guessed: set[str] = set()  # the store knows the rest
        self._linked: set[str] = set()  # the job of a guess may be older than a link to it

    def unsaved(self) -> Mapping[str, str]:
        return self._stand_ins.unsaved()

    def consider(self, step: PageEvent) -> None:
        job, seen = step.job, step.seen
        if seen:
            for url, via, _ in sort_links(job.url, seen):
                step.leads[url] = Candidate(url, via, refusal=_SORT_LINK)
        if job.via is Via.ASCENT and job.url not in self._linked and step.status is not None:
            self._judge_guess(step)
        if self.setting.seed(job.seed).options.ascend and _is_worth_leaving(step):
            self._ascend(step)

    def _judge_guess(self, step: PageEvent) -> None:
        job, verdict = step.job, step.verdict
        if step.seen and (sign := self._stand_ins.sign_in(job, step.seen)):
            step.turn_down(Verdict(State.SKIPPED, Reason.NO_LISTING, sign))
        elif verdict.reason is Reason.SOFT_404:
            step.turn_down(Verdict(State.SKIPPED, Reason.NO_LISTING, verdict.detail))
        elif step.is_final and verdict.reason in _CLOSED and not (job.last and job.last.has_text):
            step.verdict = Verdict(State.SKIPPED, Reason.NO_LISTING, verdict.detail)

    def _ascend(self, step: PageEvent) -> None:
        job, seen = step.job, step.seen
        if len(self._guessed) + len(self._linked) > REMEMBERED_FOLDERS:
            self._guessed.clear()
            self._linked.clear()
        above, links = folders_above(job.url), seen.links if seen else ()
        followed = {url for url, via, _ in links if via not in WEAK}
        lists = seen is not None and (is_folder(job.url) or is_listing(job.url, seen))
        if seen and lists:
            # It names the folders around it, open or not, so those stay guesses.
            for url in followed & {*above, *followed & self._guessed}:
                step.leads[url] = Candidate(url, Via.ASCENT, note=f"ascended from {job.url}")
                followed.remove(url)
            if len(above) <= MAX_LEVELS and self._branches.is_copy(job.url, seen, above):
                step.seen = replace(seen, barren=0)
        elif seen and job.via is Via.ASCENT and is_web(job.url) and len(above) > 1:
            self._propose(step, probe_in(top_folder(job.url)))
        self._linked.update(url for url in followed if url[-1] == "/" or is_gopher(url))
        # A page ascends when it is fetched, so that the links of a trap add nothing.
        for url in (job.url, *(url for url, via, _ in links if _is_file(url, via, lists))):
            if self.setting.in_scope(url, job.seed) and not self._stand_ins.are_all_under(url):
                folders = [f for f in folders_above(url) if f not in followed and f != job.url]
                for lead in guesses_from(url, folders):
                    self._propose(step, lead)

    def _propose(self, step: PageEvent, lead: Candidate) -> None:
        if lead.url not in self._guessed:
            self._guessed.add(lead.url)
            step.leads[lead.url] = lead


def _is_worth_leaving(step: PageEvent) -> bool:
    """Whether the URL tells of real folders: a rule may have refused it as one of a trap."""
    is_made_up = step.job.via is Via.CONVENTION or step.verdict.reason is Reason.NO_LISTING
    return not is_made_up and (step.status is not None or step.verdict.reason is Reason.ROBOTS)


def _is_file(url: str, via: Via, is_listed: bool) -> bool:
    if via is Via.IMAGE:
        return not is_listed  # those of a listing are the server's icons
    if via in WEAK:
        return False
    return bool(binary_extension(url)) if is_web(url) else not url.endswith("/")
