"""A URL rule that refuses paths with very many segments, as Heritrix's TooManyPathSegments does."""

from spinrag.model.url import split
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.urls.link_facts import LinkFacts

MAX_SEGMENTS = 5


def refuse_many_segments(link: LinkFacts) -> Verdict | None:
    path = split(link.url)[1].partition("?")[0]
    if path.count("/") > MAX_SEGMENTS:
        return Verdict(State.SKIPPED, Reason.URL_TOO_LONG, f"over {MAX_SEGMENTS} path segments")
    return None
