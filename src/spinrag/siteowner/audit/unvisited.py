"""The URLs that the crawl of an audit came to know, and did not ask for."""

from collections.abc import Iterable, Iterator

from spinrag.model.job import JobKind
from spinrag.model.verdict import Reason
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.siteowner.audit.site import WALLS, AuditedSite


def files_of(site: AuditedSite) -> list[str]:
    """What any robot may ask for, and a crawl for links has no use for."""
    files = (url for url, _, _, verdict in site.fates() if verdict.reason is Reason.BINARY)
    logins = (a.location for a in site.answers.values() if looks_like_login(a.location))
    return unasked(site, (*logins, *files, *site.observer.requisites))


def barred_in(site: AuditedSite) -> list[str]:
    """What robots.txt and the links name, and a polite robot does not ask for."""
    refused = (
        url
        for url, kind, _, verdict in site.fates()
        if verdict.reason in (Reason.ROBOTS, Reason.NOFOLLOW) and kind is JobKind.PAGE
    )
    targets = (answer.location for answer in site.answers.values() if answer.location)
    files = (url for url in (*files_of(site), *targets) if is_barred(site, url))
    walled = behind_walls(site) if site.probe else ()
    return unasked(site, (*site.named, *refused, *files, *walled, *site.behind))


def behind_walls(site: AuditedSite) -> Iterator[str]:
    """What the crawl left alone once page after page was refused."""
    for url, kind, _, verdict in site.fates():
        if kind is JobKind.PAGE and site.holdup(url, verdict) in WALLS and site.is_own(url):
            yield url


def unasked(site: AuditedSite, urls: Iterable[str]) -> list[str]:
    new = (u for u in dict.fromkeys(urls) if u not in site.answers and u not in site.failures)
    return list(filter(site.covers, new))


def is_barred(site: AuditedSite, url: str) -> bool:
    return site.bar(url, site.options.robot_name) is not None


def is_risky(site: AuditedSite, url: str) -> bool:
    """A link such as /delete?id=7 may act on a mere GET, which may be why it is barred."""
    return url not in site.named and is_destructive(url)
