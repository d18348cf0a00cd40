"""What walking a tree of folders asks for, beyond following links."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.pipeline.directory_entries import DirectoryEntries
from spinrag.model.dates import time_of
from spinrag.model.document import DirectoryEntry, Link
from spinrag.model.job import DiscoveredLink, Job, JobKind, Via
from spinrag.model.network.request import Request
from spinrag.model.network.response import Response
from spinrag.model.schemes.ftp import MAX_LISTING_BYTES, is_folder, name_from, path_of
from spinrag.model.text import printable
from spinrag.model.verdict import QUEUED, State, Verdict
from spinrag.policy.traps.ftp_loops import SCOUTING_DEPTH, same_as
from spinrag.policy.urls.ftp import may_be_a_folder


class FtpFolders:
    def __init__(self, frontier: Frontier, discovery: LinkFilter, items: DirectoryEntries) -> None:
        self._frontier = frontier
        self._discovery = discovery
        self._admission = discovery.admission
        self._items = items

    def request_for(self, job: Job) -> Request:
        is_child = is_folder(job.referrer) and job.url.startswith(job.referrer)
        is_listed, is_link = is_child and job.via is Via.LINK, job.via is Via.SYMLINK
        return Request(job.url, MAX_LISTING_BYTES, is_listed=is_listed, is_link=is_link)

    def refusal(
        self, job: Job, response: Response, items: Sequence[DirectoryEntry]
    ) -> Verdict | None:
        """Why a listing is not to be followed. A folder is walked by its real path if it may be."""
        real = response.headers.get("content-location")
        if real and real.lower() != job.url.lower():
            if job.url.startswith(real):
                return same_as(real)
            if self._admission.in_scope(real, job.seed):
                self._discovery.offer(job, real, JobKind.PAGE, Via.REDIRECT, job.depth)
                return same_as(real)
        return self._admission.loops.hear(job, items)

    def look_ahead(self, job: Job, links: Iterable[Link]) -> None:
        """Call it before the links of a page are offered."""
        if is_folder(job.url):
            self._scout(job, links)
            return
        depth = job.depth + 1
        for url, via, _text in links:  # a link without its slash may not be asked for as it stands
            if may_be_a_folder(url) and via is Via.LINK and self._discovery.is_new(url):
                verdict, _ = self._admission.judge(url, JobKind.PAGE, via, depth, job.seed)
                if verdict.state is State.NOTED:
                    self._discovery.offer(job, url + "/", JobKind.PAGE, Via.REDIRECT, depth)

    def _scout(self, job: Job, links: Iterable[Link]) -> None:
        depth = job.depth + 1
        for url, via, _ in links if depth >= SCOUTING_DEPTH else ():
            if is_folder(url):
                verdict, seed = self._admission.judge(url, JobKind.PAGE, via, depth, job.seed)
                if verdict is QUEUED:
                    scout = DiscoveredLink(url, JobKind.PAGE, via, depth, seed, job.id, verdict)
                    self._frontier.sight(replace(scout, priority=-depth))
                    return

    def found_a_file(self, job: Job, redirect: Response) -> None:
        """What was tried as a folder is a file, of which no listing has told the size."""
        url, headers = redirect.headers.get("location"), redirect.headers
        name = printable(name_from(path_of(url).rpartition(b"/")[2]))
        size, date = headers.get("content-length"), headers.get("last-modified")
        item = DirectoryEntry(url, name, "file", int(size) if size else None, time_of(date))
        self._items.take(replace(job, depth=job.depth - 1), [item])
