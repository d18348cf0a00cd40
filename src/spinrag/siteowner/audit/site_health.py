"""Findings on broken links, redirect chains, open directory listings and crawler traps."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from spinrag.model.job import Via
from spinrag.model.text import count, one_line
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason
from spinrag.siteowner.audit import queries
from spinrag.siteowner.audit.crawl_mode import entries_of
from spinrag.siteowner.audit.report import Finding, FindingKind, Severity
from spinrag.siteowner.audit.site import MAX_REDIRECTS, AuditedSite
from spinrag.store.read import urls

LISTED_SOURCES = 5
MAX_TRAPS = 100

_NO_SERVER = (Reason.DNS, Reason.UNREACHABLE, Reason.TLS)
"""On an origin that never answered, these failures make a link broken."""


def broken_links(site: AuditedSite) -> Iterator[Finding]:
    broken = {url: site.describe(url) for url, answer in site.answers.items() if answer.is_broken}
    for url, verdict in site.failed().items():
        if verdict.reason in _NO_SERVER and origin_of(url) not in site.robots:
            broken[url] = f"GET {url}: {verdict.detail}"
    redirects = {
        url: end
        for url, answer in site.answers.items()
        if answer.location and (end := site.redirect_chain(url)[-1]) in broken
    }
    sources = _sources_of(site, broken.keys() | redirects.keys())
    for url, end in redirects.items():
        if url in sources or url == site.seed.url:
            sources[end] += [f"{url} redirects to it", *sources.get(url, ())]
    for url, answer in broken.items():
        if sources.get(url):  # a path that only a Disallow names is no link
            is_missing = url in site.answers and site.answers[url].status < 500
            message = f"The site links to it, but it {'is missing' if is_missing else 'fails'}."
            evidence = (answer, *sources[url])
            remedy = "Fix or remove the links, or redirect this URL to where its content went."
            yield Finding(FindingKind.BROKEN_LINK, url, message, Severity.LOW, evidence, remedy)


def _sources_of(site: AuditedSite, targets: Collection[str]) -> defaultdict[str, list[str]]:
    """Describe where each target is linked or named: a few places, and how many more."""
    sources: defaultdict[str, list[str]] = defaultdict(list)
    totals = Counter[str]()

    def add_source(url: str, source: str) -> None:
        totals[url] += 1
        if totals[url] <= LISTED_SOURCES:
            sources[url].append(source)

    for page, links in queries.pages_with_links(site.db) if targets else ():
        for url, _, text in links:
            if url in targets and url != page:
                add_source(url, f"linked from {page}" + f' as "{one_line(text, 80)}"' * bool(text))
    for url, page in site.mode.requisites.items():
        if url in targets and url not in totals:
            add_source(url, f"needed by {page}")
    for url, page in (site.probed_links | site.trap_links).items():
        if url in targets and url != page:
            add_source(url, f"linked from {page}")
    for listing, url in entries_of(site.mode.sitemaps | site.mode.feeds):
        if url in targets:
            add_source(url, f"listed in {listing}")
    for url, _, via, _ in site.verdicts():
        if url in targets and via is Via.ROBOTS:
            add_source(url, "named as a sitemap in robots.txt")
    for url, total in totals.items():
        if total > LISTED_SOURCES:
            sources[url].append(f"and from {count(total - LISTED_SOURCES, 'more place')}")
    return sources


def redirect_chains(site: AuditedSite) -> Iterator[Finding]:
    redirects = (site.redirect_chain(url) for url, a in site.answers.items() if a.location)
    chains = {chain[0]: chain for chain in redirects if len(chain) > 2 or chain[0] == chain[-1]}
    sources = _sources_of(site, chains.keys())
    for url, chain in chains.items():
        if url not in sources and url != site.seed.url and url not in site.named_urls:
            continue  # the middle of another
        message = f"It takes {len(chain) - 1} redirects to reach {chain[-1]}."
        severity, remedy = Severity.LOW, "Redirect in one step, and link to where it ends."
        if chain[-1] in chain[:-1] or len(chain) > MAX_REDIRECTS:
            message, severity = "Its redirects never end.", Severity.MEDIUM
            remedy = "Let one of these URLs serve the page."
        evidence = (*map(site.describe, chain[:-1]), *sources.get(url, ()))
        yield Finding(FindingKind.REDIRECT_CHAIN, url, message, severity, evidence, remedy)


def open_listings(site: AuditedSite) -> Iterator[Finding]:
    """Yield one finding for each tree of directory listings."""
    roots: dict[str, int] = {}
    root = None
    for url in sorted(url for url, answer in site.answers.items() if answer.is_listing):
        root = root if root and url.startswith(root) else url
        roots[root] = roots.get(root, -1) + 1
    for url, beneath in roots.items():
        more = [f"and {count(beneath, 'listing')} beneath it"] * bool(beneath)
        yield Finding(
            FindingKind.OPEN_LISTING,
            url,
            "The server lists the files of this folder for anyone.",
            Severity.MEDIUM,
            (f"{site.describe(url)}, a directory listing", *more),
            "Unless that is intended, turn listings off (autoindex off in nginx,"
            " Options -Indexes in Apache). The files stay open to whoever"
            " knows their names.",
        )


def traps(site: AuditedSite) -> Iterator[Finding]:
    handled = set(site.finite_patterns)
    for reason, pattern, detail, total, url in urls.trap_summaries(site.db, MAX_TRAPS):
        if pattern in handled:
            continue
        handled.add(pattern)
        message = f"The URLs of {pattern} go on without bringing anything new."
        remedy = "Stop linking past the last real page, or disallow the pattern in robots.txt."
        if reason is Reason.IDLE_PARAMETER:
            message = f"A parameter gives one page many URLs: {pattern}."
            remedy = "Leave it out of links (a session belongs in a cookie), or disallow it."
        elif reason is Reason.MAZE:
            message = f"The server makes up a page for any URL of {pattern}."
            remedy = (
                "Answer 404 for what does not exist. If the trap is intended, disallow it"
                " in robots.txt."
            )
        evidence = [detail, f"the crawl stopped there, and left {count(total, 'URL')}"]
        if site.probe and reason is Reason.TRAP:
            evidence.append(
                "it may still be finite: with --probe, no made-up URLs are requested to test that"
            )
        yield Finding(FindingKind.TRAP, url, message, Severity.MEDIUM, tuple(evidence), remedy)
