"""Lists the URLs that the audit's crawl discovered and did not request."""

from collections.abc import Iterable, Iterator

from spinrag.model.job import JobKind
from spinrag.model.verdict import Reason
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.siteowner.audit.site import REFUSALS, AuditedSite


def unfetched_files(site: AuditedSite) -> list[str]:
    """Return the files and login pages that any robot may fetch, but that the crawl skipped."""
    files = (url for url, _, _, verdict in site.verdicts() if verdict.reason is Reason.BINARY)
    logins = (a.location for a in site.answers.values() if looks_like_login(a.location))
    return unrequested(site, (*logins, *files, *site.mode.requisites))


def disallowed_urls(site: AuditedSite) -> list[str]:
    """Return the URLs that robots.txt or links name, and that a polite robot does not request."""
    refused = (
        url
        for url, kind, _, verdict in site.verdicts()
        if verdict.reason in (Reason.ROBOTS, Reason.NOFOLLOW) and kind is JobKind.PAGE
    )
    targets = (answer.location for answer in site.answers.values() if answer.location)
    files = (url for url in (*unfetched_files(site), *targets) if is_disallowed(site, url))
    blocked = urls_after_refusals(site) if site.probe else ()
    return unrequested(site, (*site.named_urls, *refused, *files, *blocked, *site.probed_links))


def urls_after_refusals(site: AuditedSite) -> Iterator[str]:
    """Yield the pages that the crawl left alone after the server refused page after page."""
    for url, kind, _, verdict in site.verdicts():
        is_refused = site.failure_reason(url, verdict) in REFUSALS
        if is_refused and kind is JobKind.PAGE and site.is_on_host(url):
            yield url


def unrequested(site: AuditedSite, urls: Iterable[str]) -> list[str]:
    new = (u for u in dict.fromkeys(urls) if u not in site.answers and u not in site.failures)
    return list(filter(site.in_scope, new))


def is_disallowed(site: AuditedSite, url: str) -> bool:
    return site.disallow_rule(url, site.options.robot_name) is not None


def is_risky(site: AuditedSite, url: str) -> bool:
    """Return whether a mere GET may act, as for /delete?id=7, which may be why it is disallowed."""
    return url not in site.named_urls and is_destructive(url)
