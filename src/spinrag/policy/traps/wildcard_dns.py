"""Detects domains that have endless subdomains.

With wildcard DNS every link can be a new host, each with a fresh budget of its own.
"""

from collections import Counter
from contextlib import suppress

from spinrag.model.job import Job
from spinrag.model.url import host_of, origin_of
from spinrag.model.verdict import QUEUED, Reason, Verdict
from spinrag.policy.traps.novelty import Novelty, PageSample
from spinrag.policy.traps.probe_urls import fake_name
from spinrag.policy.traps.probes import Probe, ProbeFailedError, head_and_tail, probe_maze
from spinrag.policy.traps.state import TrapState, trap_verdict

# A new host costs two more requests: robots.txt and the sitemap.
MAX_UNPRODUCTIVE = 90
MAX_CHAIN = 2  # this limit holds across runs, as the count is stored with each URL
MAZE_PROBE_HOSTS = 60
PRODUCTIVE_SCORE = 5  # a page with a new word scores 1, and one with new text scores all


class WildcardDnsDetector:
    """Gives the subdomains of one domain a shared budget, and probes them when it runs out."""

    def __init__(self, domain: str, state: TrapState) -> None:
        self._domain = domain
        self._state = state
        self._productive_hosts: set[str] = set()
        self._scores = Counter[str]()
        self._self_linked: set[str] = set()
        """The hosts that were linked from another subdomain, other than a seed's."""
        self._unproductive = 0
        self._sample: PageSample | None = None
        self._is_probing = False
        self._is_wildcard: bool | None = None
        self._is_maze: bool | None = None

    def check(self, job: Job, is_self_linked: bool) -> Probe[Verdict | None]:
        """Return the verdict that blocks this job, if any, or QUEUED while another host probes."""
        host, pattern = host_of(job.url), f"*.{self._domain}"
        if host in self._productive_hosts or self._state.is_allowed(pattern):
            return None
        if self._is_probing:
            return QUEUED
        if is_self_linked and len(self._self_linked) >= MAZE_PROBE_HOSTS and self._sample:
            if self._is_maze is None:
                self._is_maze = yield from self._run_probe(self._probe_maze(job.url, self._sample))
            if self._is_maze:
                evidence = "gives new text and new links for hosts that we made up"
                return trap_verdict(Reason.MAZE, pattern, evidence)
        if is_self_linked:
            self._self_linked.add(host)
        if not job.unproductive:
            return None
        is_far = job.unproductive > MAX_CHAIN and host_of(job.referrer) != host
        if self._unproductive >= MAX_UNPRODUCTIVE or is_far:
            if self._is_wildcard is None:
                self._is_wildcard = yield from self._run_probe(self._probe_wildcard(job.url))
            if self._is_wildcard:
                evidence = "gives host after host with nothing new, and a made-up one answers too"
                return trap_verdict(Reason.TRAP, pattern, evidence)
        self._unproductive += 1  # counted in advance, since hosts do not wait for each other
        return None

    def _run_probe(self, probe: Probe[bool]) -> Probe[bool]:
        self._is_probing = True
        try:
            return (yield from probe)
        finally:
            self._is_probing = False

    def on_page(self, job: Job, page: PageSample, novelty: Novelty) -> bool:
        """Count a page. Return whether its links may be treated like those of any other site."""
        host, is_first = host_of(page.url), self._sample is None
        self._sample = PageSample(page.url, text=head_and_tail(page))
        self._scores[host] += {Novelty.TEXT: PRODUCTIVE_SCORE, Novelty.WORD: 1}.get(novelty, 0)
        if self._scores[host] >= PRODUCTIVE_SCORE and host not in self._productive_hosts:
            self._productive_hosts.add(host)
            self._unproductive = 0
        # After a resume anything looks new, so a first untrusted page proves nothing.
        return host in self._productive_hosts and not (is_first and job.unproductive)

    def _on_made_up_host(self, url: str, attempt: int) -> str:
        host = host_of(url)
        label, _, rest = host.partition(".")
        return url.replace(host, f"{fake_name(label, attempt)}.{rest}", 1)

    def _probe_wildcard(self, url: str) -> Probe[bool]:
        """Probe a made-up host. Without wildcard DNS it has no server, or at least no pages."""
        for address in dict.fromkeys((origin_of(url) + "/", url)):
            with suppress(ProbeFailedError):
                if (yield self._on_made_up_host(address, 0)):
                    return True
        return False

    def _probe_maze(self, url: str, sample: PageSample) -> Probe[bool]:
        def is_new_host(link: str) -> bool:
            return host_of(link).endswith("." + self._domain) and self._state.is_new(link)

        return probe_maze(
            lambda attempt: self._on_made_up_host(url, attempt),
            sample,
            lambda page: self._state.detector.rate(page, self._domain, ""),
            is_new_host,
        )
