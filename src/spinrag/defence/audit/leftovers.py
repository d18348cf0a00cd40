"""The URLs that the crawl of an audit came to know, and did not ask for."""

from collections.abc import Iterable, Iterator

from spinrag.defence.audit.site import WALLS, Site
from spinrag.model.job import Kind
from spinrag.model.verdict import Reason
from spinrag.policy.harm import may_do_harm
from spinrag.policy.walls import looks_like_login


def files_of(site: Site) -> list[str]:
    """What any robot may ask for, and a crawl for links has no use for."""
    files = (url for url, _, _, verdict in site.fates() if verdict.reason is Reason.BINARY)
    logins = (a.location for a in site.answers.values() if looks_like_login(a.location))
    return unasked(site, (*logins, *files, *site.observer.requisites))


def barred_in(site: Site) -> list[str]:
    """What robots.txt and the links name, and a polite robot does not ask for."""
    refused = (
        url
        for url, kind, _, verdict in site.fates()
        if verdict.reason in (Reason.ROBOTS, Reason.NOFOLLOW) and kind is Kind.PAGE
    )
    targets = (answer.location for answer in site.answers.values() if answer.location)
    files = (url for url in (*files_of(site), *targets) if is_barred(site, url))
    walled = behind_walls(site) if site.probe else ()
    return unasked(site, (*site.named, *refused, *files, *walled, *site.behind))


def behind_walls(site: Site) -> Iterator[str]:
    """What the crawl left alone once page after page was refused."""
    for url, kind, _, verdict in site.fates():
        if kind is Kind.PAGE and site.holdup(url, verdict) in WALLS and site.is_own(url):
            yield url


def unasked(site: Site, urls: Iterable[str]) -> list[str]:
    new = (u for u in dict.fromkeys(urls) if u not in site.answers and u not in site.failures)
    return list(filter(site.covers, new))


def is_barred(site: Site, url: str) -> bool:
    return site.bar(url, site.options.robot_name) is not None


def is_risky(site: Site, url: str) -> bool:
    """A link such as /delete?id=7 may act on a mere GET, which may be why it is barred."""
    return url not in site.named and may_do_harm(url)
