"""Following a redirect. Its target is queued like a link, but at the same depth."""

import re
from dataclasses import replace

from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.pipeline.page import Page
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.job import KEPT_BY_REDIRECTS, NEXT_RUN, JobKind, Via
from spinrag.model.url import split
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome
from spinrag.policy.pages import refresh_page
from spinrag.policy.politeness.block_detection import looks_like_login

MAX_HOPS = 20  # as in browsers
MAX_VISITS = 6  # to one URL in a chain, if each has new cookies
TRUSTED_HOPS = 3  # past these, a hop counts as an unproductive page
PERMANENT = (301, 308)

_SITEMAP_PATH = re.compile(r"sitemap|\.xml|\.gz", re.IGNORECASE)


def follow_redirect(page: Page, moved: Verdict, links: LinkFilter, fetcher: Fetcher) -> Outcome:
    """Add the target to `page.discovered`, unless it is a login page, a loop or no sitemap."""
    job, response, visit, target = page.job, page.response, page.visit, page.links[0].url
    if job.via is Via.CONVENTION and not _SITEMAP_PATH.search(split(target)[1].partition("?")[0]):
        return Outcome(job, Verdict(State.SKIPPED, Reason.NO_SITEMAP, f"moved to {target}"), visit)
    is_temporary = response.status not in PERMANENT
    is_seed = job.depth == 0 and job.kind is JobKind.PAGE
    if (is_temporary or is_seed) and looks_like_login(target) and not looks_like_login(job.url):
        verdict = Verdict(State.FAILED, Reason.LOGIN, f"sent to {target}")
        return Outcome(job, verdict, visit, NEXT_RUN)

    chain = (*job.redirects, job.url)
    if len(chain) > MAX_HOPS or _is_loop(chain, target, fetcher):
        detail = f"still redirecting after {len(chain)} hops"
        return Outcome(job, Verdict(State.FAILED, Reason.REDIRECT_LOOP, detail), visit)
    if is_seed:
        links.on_seed_moved(job, target, response.address)
    via = job.via if job.via in KEPT_BY_REDIRECTS else Via.REDIRECT
    unproductive = job.unproductive + (len(chain) > TRUSTED_HOPS)
    link = links.check(
        job, target, via, job.depth, kind=job.kind, unproductive=unproductive, redirects=chain
    )
    sets_cookie = is_temporary and not page.rendering and response.headers.get("set-cookie")
    page.discovered.append(replace(link, again=target in chain or bool(sets_cookie)))
    return Outcome(job, moved, visit)


def refresh_redirect(page: Page) -> str:
    """Return the target of a meta refresh if the page is there only to send readers on, else ""."""
    assert page.parsed
    if not refresh_page.is_short(page.parsed.document):
        return ""
    return refresh_page.redirect_target(page.job.url, page.links, page.response.body)


def _is_loop(chain: tuple[str, ...], target: str, fetcher: Fetcher) -> bool:
    """Coming back to a URL once is no loop, and nor is coming back with new cookies each time."""
    visits = chain.count(target)
    if visits < 2:
        return False
    return visits >= MAX_VISITS or not fetcher.cookies_at(target).has_changed_for(target)
