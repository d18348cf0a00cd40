"""Findings on signs: robots.txt, robots tags and sitemaps."""

from collections.abc import Iterator

from spinrag.model.job import JobKind, Via
from spinrag.model.text import one_line
from spinrag.model.url import origin_of, split
from spinrag.model.verdict import Reason
from spinrag.siteowner.audit import queries
from spinrag.siteowner.audit.access_control import lock_on
from spinrag.siteowner.audit.crawl_mode import entries_of
from spinrag.siteowner.audit.report import Finding, FindingKind, Severity
from spinrag.siteowner.audit.site import ANYONE, AuditedSite, quoted
from spinrag.siteowner.known_robots import ROBOTS, RobotKind
from spinrag.siteowner.robots.lint import lint

_SEARCH_ENGINES = tuple(robot.token for robot in ROBOTS if robot.kind is RobotKind.SEARCH)
_NOT_ABOUT_READING = ("secret-path",)
"""Problems of a file that robots read as it was meant. A probe shows whether they matter."""
_LOCK_IT = (
    "If it is private, put it behind a password over HTTPS (auth_basic in nginx, Require"
    " valid-user in Apache). If it is only to stay out of search, the sign is enough."
)


def signs_without_locks(site: AuditedSite) -> Iterator[Finding]:
    for url, answer in site.answers.items():
        if not answer.is_served or url in site.observer.sitemaps or site.is_catch_all(url):
            continue
        rule, tags = site.sign_on(url), site.noindex_on(url)
        signs = [*([quoted(rule)] if rule else []), *dict.fromkeys(tags.values())]
        if not signs:
            continue
        sign = " and ".join(["disallowed"] * bool(rule) + ["noindex"] * bool(tags))
        message = f"It is {sign}, yet served to anyone."
        severity, remedy = Severity.HIGH if rule else Severity.MEDIUM, _LOCK_IT
        if answer.is_login_page:
            message = f"It is {sign}, and shows anyone a login form."
            severity, remedy = Severity.LOW, "None, if it holds nothing but the form."
        yield Finding(
            FindingKind.SIGN_ONLY, url, message, severity, (*signs, site.said(url)), remedy
        )


def hidden_noindexes(site: AuditedSite) -> Iterator[Finding]:
    for url, answer in site.answers.items():
        tags = site.noindex_on(url) if answer.is_served and not site.is_catch_all(url) else {}
        bars = {agent: rule for agent in tags if (rule := site.bar(url, agent))}
        if bars and (ANYONE in bars or len(bars) == len(tags)):
            agent = next(iter(bars))
            yield Finding(
                FindingKind.HIDDEN_NOINDEX,
                url,
                "No polite robot sees its noindex, because robots.txt bars the page.",
                Severity.MEDIUM,
                (tags[agent], quoted(bars[agent])),
                "Allow the page in robots.txt, so that robots read its noindex. Until then a search"
                " engine may list its URL from the links to it.",
            )


def robots_faults(site: AuditedSite) -> Iterator[Finding]:
    linted: set[bytes] = set()  # after a redirect, one file speaks for two origins
    for origin, body in site.files.items():
        if not body.strip() or body in linted or not site.is_inside(origin):
            continue
        linted.add(body)
        for problem in lint(body):
            if problem.kind not in _NOT_ABOUT_READING:
                line = f"line {problem.line_number}: {one_line(problem.line, 300)}"
                evidence = line if problem.line_number else f"it starts with: {_start_of(body)}"
                yield Finding(
                    FindingKind.ROBOTS_SYNTAX,
                    f"{origin}/robots.txt",
                    problem.message,
                    Severity.MEDIUM,
                    (evidence,),
                    problem.remedy,
                )
    erring = queries.origins_in_error(site.db)
    for origin, status in erring.items():
        if origin not in site.robots and site.is_inside(origin):
            yield Finding(
                FindingKind.ROBOTS_SYNTAX,
                f"{origin}/robots.txt",
                "It gives an error, which tells polite robots to stay out of the whole site.",
                Severity.HIGH,
                (f"GET {origin}/robots.txt: HTTP {status}",),
                "Serve the file, or answer 404 if there is none.",
            )


def _start_of(body: bytes) -> str:
    return one_line(body[:200].decode(errors="replace"), 80)


def sitemap_conflicts(site: AuditedSite) -> Iterator[Finding]:
    def conflict(url: str, message: str, remedy: str, *evidence: str) -> Finding:
        return Finding(
            FindingKind.SITEMAP_CONFLICT, url, message, Severity.MEDIUM, evidence, remedy
        )

    reported: set[str] = set()
    for sitemap, url in entries_of(site.observer.sitemaps):
        if url not in reported and (objection := _objection_to(site, url)):
            reported.add(url)
            fault, evidence = objection
            message = f"The sitemap lists it, but it is {fault}."
            remedy = "Take it out of the sitemap, which anyone can read, or open it to robots."
            yield conflict(url, message, remedy, f"listed in {sitemap}", evidence)
    for url, kind, via, verdict in site.fates():
        if kind is not JobKind.SITEMAP or url in reported:
            continue
        if verdict.reason is Reason.BAD_LISTING:
            remedy = "Serve a valid sitemap there, or stop naming it."
            yield conflict(url, "It is named as a sitemap, and is none.", remedy, verdict.detail)
        elif via is Via.ROBOTS and (rule := site.bar(url, ANYONE)):
            message = "robots.txt names this sitemap, and disallows it."
            remedy = f"Add Allow: {split(url)[1]} to {origin_of(url)}/robots.txt."
            yield conflict(url, message, remedy, quoted(rule))


def _objection_to(site: AuditedSite, url: str) -> tuple[str, str] | None:
    if rule := site.bar(url, ANYONE):
        # A site that is closed to all but a few search engines has its sitemap for those.
        is_closed = site.bar(origin_of(url) + "/", ANYONE)
        if not is_closed or all(site.bar(url, engine) for engine in _SEARCH_ENGINES):
            return "disallowed", quoted(rule)
    if lock_on(site, url):
        return "locked", site.said(url)
    if url in site.answers and url not in site.observer.sitemaps and site.answers[url].is_served:
        tags = site.noindex_on(url)
        if tag := next((tags[a] for a in (ANYONE, *_SEARCH_ENGINES) if a in tags), None):
            return "noindex", tag
    return None
