"""Explains what became of one URL: how it was found, and which rule decided."""

from collections.abc import Iterator
from dataclasses import dataclass

from spinrag.model.job import Via
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.text import one_line
from spinrag.model.url import is_web, origin_of, scheme_of, split
from spinrag.model.verdict import Flag, Reason, State
from spinrag.policy.robots.matcher import Robots
from spinrag.policy.urls.filter import UrlFilter
from spinrag.policy.urls.scope import Scope, effective_scope, folder_of
from spinrag.report.reasons import WORDINGS, sentence, wording_of
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.redirects import original_of
from spinrag.store.read.robots_files import robots_txt
from spinrag.store.read.urls import UrlRecord

MAX_CHAIN = 100_000

# These are decided before robots.txt is consulted, so their remedies alone may not be enough.
_BEFORE_ROBOTS = (
    Reason.SCOPE,
    Reason.EXCLUDED,
    Reason.NOT_INCLUDED,
    Reason.DEPTH,
    Reason.HARMFUL,
    Reason.FORGOTTEN,
    Reason.UNLINKED,
    Reason.IMPORTED,
)


@dataclass(frozen=True, slots=True)
class DiscoveryStep:
    url: str
    via: str
    """This says how the previous step led here, such as "link", "redirect" or "sitemap"."""
    text: str
    """This is the anchor text of the link."""
    note: str = ""
    """An extension may say here why it chose the URL."""


@dataclass(frozen=True, slots=True)
class Explanation:
    url: str
    state: str | None
    """This is None if the crawl never saw the URL."""
    reason: str
    meaning: str
    detail: str
    """This is the evidence, such as the line of robots.txt."""
    remedy: str
    status: int | None = None
    """This is the HTTP status of its latest response, or the nearest one for FTP and Gopher."""
    chain: tuple[DiscoveryStep, ...] = ()
    """These steps lead from the seed to the URL."""
    relevance: float | None = None
    related_url: str = ""
    """This is a redirect's target, a copy's original, or a known spelling of an unknown URL."""


def why(db: Database, text: str) -> Explanation:
    if record := urls.by_typed_url(db, text):
        return _explain(db, record)
    return _explain_unseen(db, urls.spellings(db, text)[0])


def explain_briefly(db: Database, url: str) -> str:
    explanation = why(db, url)
    return sentence(explanation.meaning, explanation.detail, explanation.remedy)


def _explain(db: Database, record: UrlRecord) -> Explanation:
    verdict = record.verdict
    if verdict.state is State.QUEUED:
        verdict = urls.suspended_hosts(db).get(record.host, verdict)
    meaning, remedy = wording_of(verdict.state, verdict.reason, verdict.subject)
    detail, related_url = verdict.detail, verdict.subject if verdict.state is State.REDIRECT else ""
    if verdict.reason is Reason.SCOPE:
        seed = next(seed for seed in settings.load_seeds(db) if seed.id == record.seed)
        folders = " and ".join(dict.fromkeys(map(folder_of, seed.roots)))
        detail = f"--scope {effective_scope(seed)} of {seed.url}"
        detail += f" covers {folders}" if effective_scope(seed) == "prefix" else ""
        remedy = f"--scope {Scope(seed).narrowest_for(record.url)} includes it"
    elif verdict.reason is Reason.NOT_FOUND and record.via is Via.SEED:
        remedy = "check the spelling of the seed"
    elif verdict.flag is Flag.EXTENSION_ERROR and verdict.reason is not Reason.EXTENSION_ERROR:
        meaning = "it stays as it was stored, because an extension failed on it since"
        remedy = WORDINGS[Reason.EXTENSION_ERROR].remedy
    elif original := original_of(db, record):
        detail = related_url = original.url
    if verdict.reason in _BEFORE_ROBOTS and (line := _forbidding_line(db, record.url)):
        remedy += f", but robots.txt forbids it too ({line})"
    return Explanation(
        url=record.url,
        state=verdict.state.value,
        reason=verdict.reason.value,
        meaning=meaning,
        detail=detail,
        remedy=remedy,
        status=record.status,
        chain=_discovery_chain(db, record),
        relevance=record.relevance,
        related_url=related_url,
    )


def _discovery_chain(db: Database, last: UrlRecord) -> tuple[DiscoveryStep, ...]:
    steps: dict[int, DiscoveryStep] = {}
    record: UrlRecord | None = last
    while record and record.id not in steps and len(steps) < MAX_CHAIN:
        links = urls.links(db, record.parent) if record.parent else ()
        text = next((link.text for link in links if link.url == record.url), "")
        steps[record.id] = DiscoveryStep(record.url, record.via.value, text, record.note)
        parent = None if record.via is Via.SEED else record.parent
        record = urls.by_id(db, parent) if parent else None
    return tuple(reversed(steps.values()))


def _explain_unseen(db: Database, url: str) -> Explanation:
    seeds = settings.load_seeds(db)
    url_filter = UrlFilter(seeds, settings.load_options(db).archive)
    inside = any(url_filter.in_scope(url, seed.id) for seed in seeds)
    detail = "" if inside else "it also lies outside every seed's scope"
    meaning = "no page that was read links to it"
    remedy = "give it to `spinrag crawl` as a seed"
    if scheme_of(url) not in SCHEMES:
        detail, remedy = WORDINGS[Reason.PROTOCOL]
    elif line := _forbidding_line(db, url):
        detail = "; ".join(filter(None, [detail, f"robots.txt forbids it ({line})"]))
        remedy = "on a site of your own, give it to `spinrag crawl` as a seed, with --ignore-robots"
    known = next((other for other in _similar_urls(url) if urls.by_url(db, other)), "")
    return Explanation(url, None, "unknown", meaning, detail, remedy, related_url=known)


def _forbidding_line(db: Database, url: str) -> str:
    """Quote the line of the stored robots.txt that would keep a crawl from `url`, if one does."""
    if not (body := robots_txt(db, origin_of(url))):
        return ""
    rule = Robots.parse(body).deciding_rule(url, settings.load_options(db).robot_name)
    if rule is None or rule.allow:
        return ""
    seeds = settings.load_seeds(db)
    url_filter = UrlFilter(seeds)
    if any(url_filter.ignores_robots(url, seed.id) for seed in seeds):
        return ""
    return f"line {rule.line_number}: {one_line(rule.line, 300)}"


def _similar_urls(url: str) -> Iterator[str]:
    """Yield the URLs that differ in scheme, www., last slash, index.html, case or query."""
    origin, target = split(url)
    scheme, _, site = origin.partition("://")
    other_site = site.removeprefix("www.") if site.startswith("www.") else f"www.{site}"
    path = target.partition("?")[0]
    stem = path.removesuffix("/index.html").removesuffix(".html").rstrip("/")
    stems = (stem, stem.lower())
    endings = ("", "/", "/index.html", ".html")
    for path in dict.fromkeys([target, *(one + ending for one in stems for ending in endings)]):
        for name in (site, other_site):
            for protocol in ("https", "http") if is_web(url) else (scheme,):
                yield f"{protocol}://{name}{path}"
