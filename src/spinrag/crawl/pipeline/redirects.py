"""A redirect is a link that is followed at the same depth, through scope and robots.txt."""

import re
from dataclasses import replace

from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.pipeline.response_heads import location_link
from spinrag.extensions.ascend.catch_all import sends_away
from spinrag.model.job import LASTING, NEXT_RUN, Job, JobKind, Via
from spinrag.model.network.response import Response
from spinrag.model.url import is_web, split
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome, Visit
from spinrag.policy.politeness.block_detection import looks_like_login

MAX_HOPS = 20  # as in browsers
TRUSTED_HOPS = 3  # past these, a hop counts as a barren page

_SITEMAP_PATH = re.compile(r"sitemap|\.xml|\.gz", re.IGNORECASE)


def after_redirect(job: Job, response: Response, visit: Visit, discovery: LinkFilter) -> Outcome:
    if not (links := location_link(response)):
        detail = _blame(response.headers.get("location"))
        return Outcome(job, Verdict(State.FAILED, Reason.BAD_REDIRECT, detail), visit)
    target, visit = links[0].url, replace(visit, links=links)

    if job.via is Via.CONVENTION and not _SITEMAP_PATH.search(split(target)[1].partition("?")[0]):
        return Outcome(job, Verdict(State.SKIPPED, Reason.NO_SITEMAP, f"moved to {target}"), visit)
    is_temporary = response.status not in (301, 308)
    is_guess = job.via is Via.ASCENT and is_web(job.url) and not (job.last and job.last.has_text)
    if is_guess and sends_away(job, target, is_temporary):
        return Outcome(job, Verdict(State.SKIPPED, Reason.NO_LISTING, f"sent to {target}"), visit)
    is_seed = job.depth == 0 and job.kind is JobKind.PAGE
    if (is_temporary or is_seed) and looks_like_login(target) and not looks_like_login(job.url):
        return Outcome(
            job, Verdict(State.FAILED, Reason.LOGIN, f"sent to {target}"), visit, NEXT_RUN
        )

    # Coming back to a URL is no loop yet: a cookie may have been set on the way.
    trail = (*job.trail, job.url)
    if trail.count(target) > 1 or len(trail) > MAX_HOPS:
        detail = f"still redirecting after {len(trail)} hops"
        return Outcome(job, Verdict(State.FAILED, Reason.REDIRECT_LOOP, detail), visit)
    if is_seed:
        discovery.seed_moved(job, target, response.address)
    again = target in trail or (is_temporary and bool(response.headers.get("set-cookie")))
    barren = job.barren + (len(trail) > TRUSTED_HOPS)
    via = job.via if job.via in LASTING else Via.REDIRECT
    discovery.offer(job, target, job.kind, via, job.depth, barren, trail, again)
    return Outcome(job, Verdict(State.REDIRECT, Reason.MOVED, target), visit)


def _blame(location: str) -> str:
    return f"its Location, {location[:200]!r}, is no URL" if location else "it has no Location"
