"""Lists what an audit did not look at, so that nobody takes silence for safety."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from urllib.parse import urlsplit

from spinrag.model.job import JobKind, Via
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.siteowner.audit.checks import MAX_LINKS_PER_RULE
from spinrag.siteowner.audit.findings.encryption import is_bad_certificate
from spinrag.siteowner.audit.report import Unchecked
from spinrag.siteowner.audit.site import REFUSALS, AuditedSite, quote_rule, url_named_by
from spinrag.siteowner.audit.unvisited import disallowed_urls, is_risky, unfetched_files

EXAMPLES = 10

_MESSAGES = {
    "limit": "The audit ended before it reached these. --max-pages and --max-time set its limits.",
    "not-probed": "robots.txt or nofollow forbids these. On your own site, add --probe.",
    "certificate": "These lie behind a bad certificate. --ca-cert trusts a certificate authority"
    " of your own.",
    "no-robots": "Their robots.txt could not be fetched, which closes a site to polite robots.",
    "busy": "The server was too busy for these, or kept failing. A longer --delay may help.",
    "refused": "The server refused page after page, so these were left alone. If the site is"
    " yours, --probe asks for each once.",
    "no-answer": "These gave no answer that could be read.",
    "catch-all": "These gave the front page, so they probably do not exist.",
    "other-host": "These are disallowed on another host, where --probe does not go. Audit that"
    " host separately.",
    "risky": "A GET for these might delete something or log somebody out, so none was sent.",
    "wildcard": "These rules do not name a single path, so only the URLs that the site"
    " links to count.",
    "behind-probe": "Only probed pages link to these, and a probe follows no more than"
    f" {MAX_LINKS_PER_RULE} such links for each rule.",
    "spider-trap": "This is the site's own spider trap, which would shut the audit out.",
    "sitemap": "--probe guesses no path. A Sitemap line in robots.txt would have this one read.",
    "barred-sitemap": "robots.txt disallows these sitemaps, so they were not read.",
    "filtered": "--include, --exclude or --max-depth left these out.",
    "out-of-scope": "These links lead to other sites, or out of the part of the site that was"
    " audited.",
    "app-shell": "Scripts make the content of these pages, and an audit runs no scripts.",
    "script-anchor": "The markup lacks these anchors, but scripts probably add them.",
    "plain-twin": "No link led to plain HTTP. To see whether the site is served there, audit this.",
}
_BY_REASON = {
    Reason.NONE: "limit",
    Reason.ROBOTS_UNREACHABLE: "no-robots",
    **dict.fromkeys((Reason.RATE_LIMITED, Reason.CRAWL_DELAY, Reason.SERVER_ERROR), "busy"),
    **dict.fromkeys(REFUSALS, "refused"),
    **dict.fromkeys((Reason.EXCLUDED, Reason.NOT_INCLUDED, Reason.DEPTH), "filtered"),
    **dict.fromkeys((Reason.SCOPE, Reason.PRIVATE_ADDRESS), "out-of-scope"),
}


def unchecked(
    site: AuditedSite, reported: set[str], script_anchors: Iterable[str]
) -> tuple[Unchecked, ...]:
    """Group the unchecked URLs by reason. `reported` are those already shown to be broken."""
    by_scripts = (
        *(("app-shell", url) for url in sorted(site.mode.app_shells)),
        *(("script-anchor", url) for url in sorted(script_anchors)),
    )
    totals = Counter[str]()
    examples: dict[str, list[str]] = defaultdict(list)
    for reason, example in chain(_unchecked_urls(site), by_scripts):
        if example not in reported:
            totals[reason] += 1
            if totals[reason] <= EXAMPLES:
                examples[reason].append(example)
    return tuple(
        Unchecked(reason, message, totals[reason], tuple(examples[reason]))
        for reason, message in _MESSAGES.items()
        if totals[reason]
    )


def _unchecked_urls(site: AuditedSite) -> Iterator[tuple[str, str]]:
    reasons = dict.fromkeys(unfetched_files(site), "limit")
    reasons |= {url: _why_unprobed(site, url) for url in disallowed_urls(site)}
    own_urls = filter(site.is_on_host, site.named_urls)
    reasons |= {url: "out-of-scope" for url in own_urls if not site.in_scope(url)}
    reasons |= {url: _why_unanswered(site, url, verdict) for url, verdict in site.failures.items()}
    for url, kind, via, verdict in site.verdicts():
        if url in site.answers or url in reasons or via is Via.CONVENTION:
            continue
        if verdict.state in (State.QUEUED, State.FAILED) or verdict.reason in _BY_REASON:
            yield _why_unanswered(site, url, verdict), url
        elif kind is JobKind.SITEMAP and verdict.reason is Reason.ROBOTS:
            yield "barred-sitemap", url
    yield from ((reason, url) for url, reason in reasons.items() if url not in site.answers)

    for url, answer in site.answers.items():
        if answer.is_busy:
            yield "busy", url
        elif answer.is_served and site.is_catch_all(url):
            yield "catch-all", url
    for origin, robots in site.robots.items():
        if site.has_origin(origin):
            rules = (rule for rule in robots.rules if not rule.allow and "*" in rule.path)
            yield from (("wildcard", quote_rule(r)) for r in rules if not url_named_by(origin, r))
    front = origin_of(site.redirect_chain(site.seed.url)[-1])
    if site.probe and front in site.robots and not site.robots[front].sitemaps:
        if f"{front}/sitemap.xml" not in site.answers:
            yield "sitemap", f"{front}/sitemap.xml"
    http_origin = front.replace("https:", "http:", 1)
    if http_origin != front and http_origin not in site.robots and urlsplit(front).port is None:
        yield "plain-twin", http_origin + "/"


def _why_unanswered(site: AuditedSite, url: str, verdict: Verdict) -> str:
    if is_bad_certificate(verdict):
        return "certificate"
    return _BY_REASON.get(site.failure_reason(url, verdict), "no-answer")


def _why_unprobed(site: AuditedSite, url: str) -> str:
    if not site.is_on_host(url):
        return "other-host"
    if url.startswith(site.installed_traps):
        return "spider-trap"
    if not site.probe:
        return "not-probed"
    if is_risky(site, url):
        return "risky"
    return "behind-probe" if url in site.probed_links and not site.ending else "limit"
