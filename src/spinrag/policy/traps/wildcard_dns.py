"""Deciding when the subdomains of one domain have had their chance.

With wildcard DNS every link can be a new host, each with a fresh budget of its own.
"""

from collections import Counter
from contextlib import suppress

from spinrag.model.job import Job
from spinrag.model.url import host_of, origin_of
from spinrag.model.verdict import QUEUED, Reason, Verdict
from spinrag.policy.traps.novelty import Novelty, PageSample
from spinrag.policy.traps.probe_urls import made_up
from spinrag.policy.traps.probes import Probe, UnanswerableError, clipped, is_maze
from spinrag.policy.traps.state import TrapState, cut

# A new host costs two more requests: robots.txt and the sitemap.
MAX_BARREN = 90
MAX_TRAIL = 2  # this one holds across runs, as it is stored with each URL
FIRST_MAZE_TRIAL = 60
FRUITFUL = 5  # pages with a new word, which count as much as one with new text


class Subdomains:
    def __init__(self, domain: str, knowledge: TrapState) -> None:
        self._domain = domain
        self._knowledge = knowledge
        self._fruitful: set[str] = set()
        self._merit = Counter[str]()
        self._inbred: set[str] = set()
        """Hosts that were reached from another subdomain that is not a seed's."""
        self._barren = 0
        self._member: PageSample | None = None
        self._is_on_trial = False
        self._is_wildcard: bool | None = None
        self._is_maze: bool | None = None

    def judge(self, job: Job, is_inbred: bool) -> Probe[Verdict | None]:
        """The verdict that cuts this job, if any; QUEUED while another host holds a trial."""
        host, pattern = host_of(job.url), f"*.{self._domain}"
        if host in self._fruitful or self._knowledge.lifts(pattern):
            return None
        if self._is_on_trial:
            return QUEUED
        if is_inbred and len(self._inbred) >= FIRST_MAZE_TRIAL and self._member:
            if self._is_maze is None:
                self._is_maze = yield from self._alone(self._try_maze(job.url, self._member))
            if self._is_maze:
                evidence = "gives new text and new links for hosts that we made up"
                return cut(Reason.MAZE, pattern, evidence)
        if is_inbred:
            self._inbred.add(host)
        if not job.barren:
            return None
        is_far = job.barren > MAX_TRAIL and host_of(job.referrer) != host
        if self._barren >= MAX_BARREN or is_far:
            if self._is_wildcard is None:
                trial = self._try_wildcard(job.url)
                self._is_wildcard = yield from self._alone(trial)
            if self._is_wildcard:
                evidence = "gives host after host with nothing new, and a made-up one answers too"
                return cut(Reason.TRAP, pattern, evidence)
        self._barren += 1  # counted in advance, since hosts do not wait for each other
        return None

    def _alone(self, trial: Probe[bool]) -> Probe[bool]:
        self._is_on_trial = True
        try:
            return (yield from trial)
        finally:
            self._is_on_trial = False

    def read(self, job: Job, page: PageSample, novelty: Novelty) -> bool:
        """Take in a page. Gives whether its links may be judged as those of any other site."""
        host, is_first = host_of(page.url), self._member is None
        self._member = PageSample(page.url, text=clipped(page))
        self._merit[host] += {Novelty.TEXT: FRUITFUL, Novelty.WORD: 1}.get(novelty, 0)
        if self._merit[host] >= FRUITFUL and host not in self._fruitful:
            self._fruitful.add(host)
            self._barren = 0
        # To a run that has just resumed anything is new, so its first suspect vouches for no link.
        return host in self._fruitful and not (is_first and job.barren)

    def _invent(self, url: str, attempt: int) -> str:
        host = host_of(url)
        label, _, rest = host.partition(".")
        return url.replace(host, f"{made_up(label, attempt)}.{rest}", 1)

    def _try_wildcard(self, url: str) -> Probe[bool]:
        """A name that nobody registered has no server, or at least no pages."""
        for address in dict.fromkeys((origin_of(url) + "/", url)):
            with suppress(UnanswerableError):
                if (yield self._invent(address, 0)):
                    return True
        return False

    def _try_maze(self, url: str, member: PageSample) -> Probe[bool]:
        def is_new_host(link: str) -> bool:
            return host_of(link).endswith("." + self._domain) and self._knowledge.is_new(link)

        return is_maze(
            lambda attempt: self._invent(url, attempt),
            member,
            lambda page: self._knowledge.novelties.of(page, self._domain, ""),
            is_new_host,
        )
