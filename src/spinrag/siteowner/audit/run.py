"""One audit: a crawl into a folder that is removed afterwards, the checks, and the verdicts."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spinrag.crawl.run.credentials import login_in
from spinrag.crawl.run.progress import PROGRESS_SECONDS, Progress
from spinrag.crawl.run.runner import CrawlResult, crawl
from spinrag.crawl.workers.config import StopReason
from spinrag.fetch.fetcher import run_loop
from spinrag.model.dates import iso
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.options import flag, read_options
from spinrag.model.url import is_web, parse_url, split
from spinrag.model.verdict import Reason
from spinrag.siteowner.audit import access_control, directives, encryption, site_health
from spinrag.siteowner.audit.access import access
from spinrag.siteowner.audit.checks import Checks
from spinrag.siteowner.audit.crawl_mode import AuditMode
from spinrag.siteowner.audit.report import Audit, Finding, FindingKind, Severity
from spinrag.siteowner.audit.site import AuditedSite
from spinrag.siteowner.audit.unchecked import unchecked
from spinrag.store.location import CollectionLocation

OPTIONS = (
    *("scope", "include", "exclude", "max_depth", "max_pages", "max_time", "max_size", "timeout"),
    *("allow_trap", "delay", "per_host", "user_agent", "contact", "robot_name"),
    *("allow_network", "ca_cert", "proxy"),
)
"""Those of a crawl that suit a polite stranger."""
PROBE_PAGES = 10_000  # only made-up URLs expose a maze of generated text, so this must end one
CRAWL_SHARE = 0.75  # of --max-time, when probes are to follow

_JUDGES = (
    *(encryption.bad_certificates, encryption.plain_logins, encryption.plain_sites),
    *(directives.signs_without_locks, directives.hidden_noindexes, access_control.locks),
    *(directives.robots_faults, directives.sitemap_conflicts),
    *(
        site_health.open_listings,
        site_health.traps,
        site_health.broken_links,
        site_health.redirect_chains,
    ),
)

OnProgress = Callable[[Progress], None] | None


def audit(
    url: str, *, probe: bool = False, on_progress: OnProgress = None, **options: object
) -> Audit:
    """Crawl a site as a polite stranger, and report on its defences. No collection is touched.

    `probe` states that the site is yours, and asks once for each disallowed path that it names.
    `options` are the flags of `spinrag audit`. Ctrl-C gives what was found so far.
    """
    given = _settled(url, probe, read_options(options))
    started, clock = time.time(), time.monotonic()
    until = clock + (given.get("max_time") or math.inf)
    if probe and given.get("max_time"):
        given["max_time"] *= CRAWL_SHARE
    with TemporaryDirectory(prefix="spinrag-audit-", ignore_cleanup_errors=True) as scratch:
        folder, observer = (
            CollectionLocation(Path(scratch, "crawl")),
            AuditMode(Path(scratch), not probe),
        )
        run = crawl(folder, [url], given, threading.Event(), on_progress, observer)
        with folder.open() as db:
            site = AuditedSite(db, observer, run.options, probe)
            if run.ending is not StopReason.INTERRUPTED:
                _check(site, run, until, on_progress)
            findings = sorted((f for judge in _JUDGES for f in judge(site)), key=_place)
            if run.ending is StopReason.FINISHED:
                _require_a_site(site, findings)
            broken = {
                finding.url for finding in findings if finding.kind is FindingKind.BROKEN_LINK
            }
            return Audit(
                url=site.seed.url,
                started=iso(started),
                seconds=round(time.monotonic() - clock, 3),
                ending=site.ending or run.ending.value,
                probed=probe,
                answers=len(site.answers),
                counts=dict(Counter(finding.kind for finding in findings)),
                findings=tuple(findings),
                access=access(site),
                unchecked=unchecked(site, broken),
            )


def _settled(url: str, probe: bool, given: dict[str, Any]) -> dict[str, Any]:
    if foreign := sorted(given.keys() - set(OPTIONS)):
        raise UsageError(f"an audit sees a site as a polite stranger does: no {flag(foreign[0])}")
    if not is_web(start := parse_url(url)):
        raise UsageError(f"cannot audit {start}: give an http:// or https:// URL")
    if login_in([url]):
        raise UsageError("an audit sees a site as a stranger does: take the login out of the URL")
    # A whole site includes its TLS part, on whichever port.
    defaults: dict[str, Any] = {"scope": "host"} if split(start)[1] == "/" else {}
    if probe and not (given.get("max_time") or given.get("max_pages")):
        given = given | {"max_pages": PROBE_PAGES}
    return defaults | given | {"links_only": True}


def _check(site: AuditedSite, run: CrawlResult, until: float, on_progress: OnProgress) -> None:
    """In a thread, which leaves this one to Ctrl-C and to the caller's own event loop."""
    started, stop, limit = time.monotonic(), threading.Event(), run.options.max_pages
    unlimited = replace(run.options, max_pages=None, max_time=None)
    counts = [(0, 0)]

    def count(done: int, left: int) -> None:
        counts[0] = done, left

    checks = Checks(site, stop, until, count)
    with ThreadPoolExecutor(1) as thread:
        task = thread.submit(lambda: run_loop(checks.run(limit and limit - run.pages, limit)))
        try:
            while wait([task], PROGRESS_SECONDS).not_done:
                (done, left), seconds = counts[0], run.seconds + time.monotonic() - started
                if on_progress:
                    on_progress(Progress(run.pages + done, left, 0, 1, seconds, "", unlimited))
        except KeyboardInterrupt:
            pass
        finally:
            stop.set()
        task.result()


def _require_a_site(site: AuditedSite, findings: list[Finding]) -> None:
    """A mistyped URL must not pass for a site without faults."""
    start = site.way_from(site.seed.url)[-1]
    telling = (FindingKind.BAD_CERTIFICATE, FindingKind.LOCKED)
    if any(f.kind in telling or f.severity is Severity.HIGH for f in findings):
        return
    if any(answer.is_served for answer in site.answers.values()):
        return
    if (answer := site.answers.get(start)) and (answer.is_broken or answer.is_busy):
        raise SpinragError(f"cannot audit {start}: {answer}")
    if verdict := site.failed().get(start):
        hint = "; it may only speak http://" * (verdict.reason is Reason.TLS)
        raise SpinragError(f"cannot audit {start}: {verdict.detail}{hint}")


def _place(finding: Finding) -> tuple[int, int, str]:
    return (
        list(FindingKind).index(finding.kind),
        list(Severity).index(finding.severity),
        finding.url,
    )
