"""Runs one audit: a crawl into a temporary folder, some further requests, and the findings."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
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
from spinrag.siteowner.audit.access import robot_access
from spinrag.siteowner.audit.checks import ExtraRequests
from spinrag.siteowner.audit.crawl_mode import AuditMode
from spinrag.siteowner.audit.findings import access_control, directives, encryption, site_health
from spinrag.siteowner.audit.findings.broken_anchors import (
    MissingAnchors,
    broken_anchors,
    find_missing_anchors,
)
from spinrag.siteowner.audit.findings.broken_links import broken_links, redirect_chains
from spinrag.siteowner.audit.patterns import summarise, urgency
from spinrag.siteowner.audit.public import public_files
from spinrag.siteowner.audit.report import Audit, Finding, FindingKind, Severity
from spinrag.siteowner.audit.site import AuditedSite
from spinrag.siteowner.audit.unchecked import unchecked
from spinrag.store.location import CollectionLocation

OPTIONS = frozenset(
    "scope include exclude max_depth max_pages max_time max_size timeout allow_trap delay per_host"
    " user_agent contact robot_name allow_network ca_cert proxy".split()
)
"""The crawl options that an audit accepts. None of them logs in or ignores robots.txt."""
PROBE_PAGES = 10_000
"""The default --max-pages of --probe, which guesses no URLs and so cannot detect a maze."""
CRAWL_SHARE = 0.75  # the crawl gets this share of --max-time, and the probes get the rest

OnProgress = Callable[[Progress], None] | None


def audit(
    url: str, *, probe: bool = False, on_progress: OnProgress = None, **options: object
) -> Audit:
    """Crawl a site as a polite, anonymous robot and report what to mend. No collection is used.

    `probe` states that the site is yours, and asks once for each disallowed path that it names.
    `options` are the flags of `spinrag audit`. Ctrl-C gives what was found so far.
    """
    overrides = _crawl_options(url, probe, read_options(options))
    started, start_clock = time.time(), time.monotonic()
    deadline = start_clock + (overrides.get("max_time") or math.inf)
    if probe and overrides.get("max_time"):
        overrides["max_time"] *= CRAWL_SHARE
    with TemporaryDirectory(prefix="spinrag-audit-", ignore_cleanup_errors=True) as scratch:
        location = CollectionLocation(Path(scratch, "crawl"))
        mode = AuditMode(Path(scratch), not probe)
        run = crawl(location, [url], overrides, threading.Event(), on_progress, mode)
        with location.open() as db:
            site = AuditedSite(db, mode, run.options, probe)
            if run.ending is not StopReason.INTERRUPTED:
                _check_site(site, run, deadline, on_progress)
            anchors = find_missing_anchors(site)
            restricted = directives.restricted_urls(site)
            public = public_files(site, restricted)
            found = _findings(site, restricted - public, anchors)
            findings = sorted(found, key=lambda finding: (urgency(finding), finding.url))
            if run.ending is StopReason.FINISHED:
                _require_a_site(site, findings)
            broken = {f.url for f in findings if f.kind is FindingKind.BROKEN_LINK}
            return Audit(
                url=site.seed.url,
                started=iso(started),
                seconds=round(time.monotonic() - start_clock, 3),
                ending=site.ending or run.ending.value,
                probed=probe,
                answers=len(site.answers),
                counts=dict(Counter(finding.kind for finding in findings)),
                summary=summarise(findings),
                findings=tuple(findings),
                public_files=tuple(sorted(public)),
                access=robot_access(site),
                unchecked=unchecked(site, broken, anchors.script_made),
            )


def _findings(
    site: AuditedSite, unprotected: set[str], anchors: MissingAnchors
) -> Iterator[Finding]:
    yield from encryption.bad_certificates(site)
    yield from encryption.plain_logins(site)
    yield from encryption.plain_sites(site)
    yield from directives.unprotected_urls(site, unprotected)
    yield from directives.hidden_noindexes(site, unprotected)
    yield from directives.robots_txt_problems(site)
    yield from directives.sitemap_conflicts(site)
    yield from access_control.protected_urls(site)
    yield from site_health.open_listings(site)
    yield from site_health.traps(site)
    yield from broken_links(site)
    yield from broken_anchors(anchors)
    yield from redirect_chains(site)


def _crawl_options(url: str, probe: bool, overrides: dict[str, Any]) -> dict[str, Any]:
    if others := sorted(overrides.keys() - OPTIONS):
        raise UsageError(
            f"an audit sees a site as a polite, anonymous crawler does: no {flag(others[0])}"
        )
    if not is_web(start := parse_url(url)):
        raise UsageError(f"cannot audit {start}: give an http:// or https:// URL")
    if login_in([url]):
        raise UsageError(
            "an audit sees a site as an anonymous crawler does: take the login out of the URL"
        )
    # A whole site includes its TLS part, on whichever port.
    defaults: dict[str, Any] = {"scope": "host"} if split(start)[1] == "/" else {}
    if probe and not (overrides.get("max_time") or overrides.get("max_pages")):
        overrides = overrides | {"max_pages": PROBE_PAGES}
    return defaults | overrides | {"links_only": True}


def _check_site(
    site: AuditedSite, run: CrawlResult, deadline: float, on_progress: OnProgress
) -> None:
    """Make the further requests in a thread, leaving this one to Ctrl-C or an event loop."""
    started, stop, limit = time.monotonic(), threading.Event(), run.options.max_pages
    unlimited = replace(run.options, max_pages=None, max_time=None)
    checks = ExtraRequests(site, stop, deadline)
    with ThreadPoolExecutor(1) as thread:
        task = thread.submit(lambda: run_loop(checks.run(limit and limit - run.pages, limit)))
        try:
            while wait([task], PROGRESS_SECONDS).not_done:
                pages, seconds = run.pages + checks.done, run.seconds + time.monotonic() - started
                if on_progress:
                    queued, failed = checks.queued, checks.failed
                    on_progress(Progress(pages, queued, failed, 1, seconds, "", unlimited))
        except KeyboardInterrupt:
            pass
        finally:
            stop.set()
        task.result()


def _require_a_site(site: AuditedSite, findings: list[Finding]) -> None:
    """Raise an error if nothing was served: a mistyped URL must not pass for a faultless site."""
    start = site.redirect_chain(site.seed.url)[-1]
    proves_site = (FindingKind.BAD_CERTIFICATE, FindingKind.LOCKED)
    if any(f.kind in proves_site or f.severity is Severity.HIGH for f in findings):
        return
    if any(answer.is_served for answer in site.answers.values()):
        return
    if (answer := site.answers.get(start)) and (answer.is_broken or answer.is_busy):
        raise SpinragError(f"cannot audit {start}: {answer}")
    if verdict := site.failed().get(start):
        hint = "; it may only speak http://" * (verdict.reason is Reason.TLS)
        raise SpinragError(f"cannot audit {start}: {verdict.detail}{hint}")
