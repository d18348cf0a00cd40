"""Findings on robots directives: robots.txt, robots tags and sitemaps."""

from collections.abc import Iterator

from spinrag.model.job import JobKind, Via
from spinrag.model.text import one_line
from spinrag.model.url import origin_of, split
from spinrag.model.verdict import Reason
from spinrag.siteowner.audit import queries
from spinrag.siteowner.audit.crawl_mode import entries_of
from spinrag.siteowner.audit.findings.access_control import protection_of
from spinrag.siteowner.audit.public import navigation_urls
from spinrag.siteowner.audit.report import Finding, FindingKind, Severity
from spinrag.siteowner.audit.site import ANY_AGENT, AuditedSite, quote_rule
from spinrag.siteowner.known_robots import ROBOTS, RobotKind
from spinrag.siteowner.robots.lint import lint

_SEARCH_ENGINES = tuple(robot.token for robot in ROBOTS if robot.kind is RobotKind.SEARCH)
_IGNORED_LINT_KINDS = ("secret-path",)
"""These lint problems do not change how robots read the file. A probe shows if they matter."""
_PROTECT_REMEDY = (
    "If it is private, put it behind a password over HTTPS (auth_basic in nginx, Require"
    " valid-user in Apache). If it is only to stay out of search, the robots directive is enough."
)
_NAVIGATION_REMEDY = (
    "That is normal for a form, a cart or another view of a public page. Require a login only if"
    " it shows something private."
)


def restricted_urls(site: AuditedSite) -> set[str]:
    """Return the URLs that are served to anyone, although they are disallowed or noindex."""
    return {
        url
        for url, answer in site.answers.items()
        if answer.is_served
        and (site.hiding_rule(url) or site.noindex_tags(url))
        and not (url in site.mode.sitemaps or site.is_catch_all(url))
    }


def unprotected_urls(site: AuditedSite, restricted: set[str]) -> Iterator[Finding]:
    navigation = navigation_urls(site, restricted)
    for url in restricted:
        rule, tags = site.hiding_rule(url), site.noindex_tags(url)
        directives = [*([quote_rule(rule)] if rule else []), *dict.fromkeys(tags.values())]
        status = " and ".join(["disallowed"] * bool(rule) + ["noindex"] * bool(tags))
        message = f"It is {status}, yet served to anyone."
        severity, remedy = Severity.HIGH if rule else Severity.MEDIUM, _PROTECT_REMEDY
        if site.answers[url].is_login_page:
            message = f"It is {status}, and shows anyone a login form."
            severity, remedy = Severity.LOW, "Nothing needs to change if it holds only the form."
        elif url in navigation:
            message = f"It is {status}, yet the site's navigation leads anyone to it."
            severity = Severity.MEDIUM if rule else Severity.LOW
            remedy = _NAVIGATION_REMEDY
        evidence = (*directives, site.describe(url))
        yield Finding(FindingKind.SIGN_ONLY, url, message, severity, evidence, remedy)


def hidden_noindexes(site: AuditedSite, restricted: set[str]) -> Iterator[Finding]:
    for url in restricted:
        tags = site.noindex_tags(url)
        rules = {agent: rule for agent in tags if (rule := site.disallow_rule(url, agent))}
        if rules and (ANY_AGENT in rules or len(rules) == len(tags)):
            agent = next(iter(rules))
            yield Finding(
                FindingKind.HIDDEN_NOINDEX,
                url,
                "No polite robot sees its noindex, because robots.txt disallows the page.",
                Severity.MEDIUM,
                (tags[agent], quote_rule(rules[agent])),
                "Allow the page in robots.txt, so that robots read its noindex. Until then a search"
                " engine may list its URL from the links to it.",
            )


def robots_txt_problems(site: AuditedSite) -> Iterator[Finding]:
    def finding(origin: str, message: str, severity: Severity, quote: str, remedy: str) -> Finding:
        url = f"{origin}/robots.txt"
        return Finding(FindingKind.ROBOTS_SYNTAX, url, message, severity, (quote,), remedy)

    linted: set[bytes] = set()  # after a redirect, one file serves two origins
    for origin, body in site.robots_files.items():
        if not body.strip() or body in linted or not site.has_origin(origin):
            continue
        linted.add(body)
        for problem in lint(body):
            if problem.kind not in _IGNORED_LINT_KINDS:
                line = f"line {problem.line_number}: {one_line(problem.line, 300)}"
                evidence = line if problem.line_number else f"it starts with: {_start_of(body)}"
                yield finding(origin, problem.message, Severity.MEDIUM, evidence, problem.remedy)
    for origin, status in queries.origins_in_error(site.db).items():
        if origin not in site.robots and site.has_origin(origin):
            message = "It gives an error, which tells polite robots to stay out of the whole site."
            evidence = f"GET {origin}/robots.txt: HTTP {status}"
            remedy = "Serve the file, or answer 404 if there is none."
            yield finding(origin, message, Severity.HIGH, evidence, remedy)


def _start_of(body: bytes) -> str:
    return one_line(body[:200].decode(errors="replace"), 80)


def sitemap_conflicts(site: AuditedSite) -> Iterator[Finding]:
    def conflict(url: str, message: str, remedy: str, *evidence: str) -> Finding:
        kind = FindingKind.SITEMAP_CONFLICT
        return Finding(kind, url, message, Severity.MEDIUM, evidence, remedy)

    reported: set[str] = set()
    for sitemap, url in entries_of(site.mode.sitemaps):
        if url not in reported and (reason := _why_not_for_sitemap(site, url)):
            reported.add(url)
            fault, evidence = reason
            message = f"The sitemap lists it, but it is {fault}."
            remedy = "Take it out of the sitemap, which anyone can read, or open it to robots."
            yield conflict(url, message, remedy, f"listed in {sitemap}", evidence)
    for url, kind, via, verdict in site.verdicts():
        if kind is not JobKind.SITEMAP or url in reported:
            continue
        if verdict.reason is Reason.BAD_LISTING:
            remedy = "Serve a valid sitemap there, or stop naming it."
            yield conflict(url, "It is named as a sitemap, but is not one.", remedy, verdict.detail)
        elif via is Via.ROBOTS and (rule := site.disallow_rule(url, ANY_AGENT)):
            message = "robots.txt names this sitemap, and disallows it."
            remedy = f"Add Allow: {split(url)[1]} to {origin_of(url)}/robots.txt."
            yield conflict(url, message, remedy, quote_rule(rule))


def _why_not_for_sitemap(site: AuditedSite, url: str) -> tuple[str, str] | None:
    if rule := site.disallow_rule(url, ANY_AGENT):
        # A site that is closed to all but a few search engines has its sitemap for those.
        is_closed = site.disallow_rule(origin_of(url) + "/", ANY_AGENT)
        if not is_closed or all(site.disallow_rule(url, engine) for engine in _SEARCH_ENGINES):
            return "disallowed", quote_rule(rule)
    if protection_of(site, url):
        return "locked", site.describe(url)
    if url in site.answers and url not in site.mode.sitemaps and site.answers[url].is_served:
        tags = site.noindex_tags(url)
        if tag := next((tags[a] for a in (ANY_AGENT, *_SEARCH_ENGINES) if a in tags), None):
            return "noindex", tag
    return None
