"""What became of one URL: how it was found, and the rule that decided."""

from dataclasses import dataclass

from spinrag.model.job import Via
from spinrag.model.verdict import Reason, State
from spinrag.policy.urls.filter import UrlFilter
from spinrag.policy.urls.scope import Scope, effective_scope, folder_of
from spinrag.report.reasons import TRAP_REASONS, WORDINGS, how_to_allow, sentence
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.read import urls as read_urls
from spinrag.store.read.redirects import original_of
from spinrag.store.read.urls import UrlRecord

MAX_CHAIN = 100_000

_PLAIN = {State.INDEXED: "it is in the search index", State.QUEUED: "it waits for its turn"}


@dataclass(frozen=True, slots=True)
class DiscoveryStep:
    url: str
    via: str
    """How the step before led here: link, redirect, sitemap..."""
    text: str
    """Of the link."""
    note: str = ""
    """Why a strategy chose it."""


@dataclass(frozen=True, slots=True)
class Explanation:
    url: str
    state: str | None
    """None if the crawl never saw the URL."""
    reason: str
    meaning: str
    detail: str
    """The evidence, such as the line of robots.txt."""
    remedy: str
    status: int | None = None
    chain: tuple[DiscoveryStep, ...] = ()
    """From the seed to the URL."""
    relevance: float | None = None


def why(db: Database, text: str) -> Explanation:
    urls = read_urls.spellings(text)
    for url in urls:
        if entry := read_urls.by_url(db, url):
            return explain(db, entry)
    return _unseen(db, urls[0])


def say_why(db: Database, url: str) -> str:
    explanation = why(db, url)
    return sentence(explanation.meaning, explanation.detail, explanation.remedy)


def explain(db: Database, entry: UrlRecord) -> Explanation:
    verdict = entry.verdict
    if verdict.state is State.QUEUED:
        verdict = read_urls.parked_hosts(db).get(entry.host, verdict)
    (meaning, remedy), detail = WORDINGS[verdict.reason], verdict.detail
    if verdict.reason is Reason.SCOPE:
        seed = next(seed for seed in settings.load_seeds(db) if seed.id == entry.seed)
        folders = " and ".join(dict.fromkeys(map(folder_of, seed.roots)))
        detail = f"--scope {effective_scope(seed)} of {seed.url}"
        detail += f" covers {folders}" if effective_scope(seed) == "prefix" else ""
        remedy = f"--scope {Scope(seed).narrowest_for(entry.url)} takes it in"
    elif verdict.reason in TRAP_REASONS:
        remedy = how_to_allow(verdict.subject)
    elif twin := original_of(db, entry):
        detail = twin.url
    return Explanation(
        *(entry.url, verdict.state.value, verdict.reason.value),
        *(meaning or _PLAIN.get(verdict.state, ""), detail, remedy),
        status=entry.status,
        chain=_chain(db, entry),
        relevance=entry.relevance,
    )


def _chain(db: Database, last: UrlRecord) -> tuple[DiscoveryStep, ...]:
    steps: dict[int, DiscoveryStep] = {}
    entry: UrlRecord | None = last
    while entry and entry.id not in steps and len(steps) < MAX_CHAIN:
        links = read_urls.links(db, entry.parent) if entry.parent else ()
        text = next((link.text for link in links if link.url == entry.url), "")
        steps[entry.id] = DiscoveryStep(entry.url, entry.via.value, text, entry.note)
        entry = (
            read_urls.by_id(db, entry.parent)
            if entry.parent and entry.via is not Via.SEED
            else None
        )
    return tuple(reversed(steps.values()))


def _unseen(db: Database, url: str) -> Explanation:
    seeds = settings.load_seeds(db)
    admission = UrlFilter(seeds, settings.load_options(db).archive)
    inside = any(admission.in_scope(url, seed.id) for seed in seeds)
    detail = "" if inside else "it also lies outside every seed's scope"
    meaning = "no page that was read links to it"
    return Explanation(
        url, None, "unknown", meaning, detail, "give it to `spinrag crawl` as a seed"
    )
