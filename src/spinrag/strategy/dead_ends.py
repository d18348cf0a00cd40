"""Turning down a page that has been read."""

from spinrag.model.job import Lead, Via
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.strategy.base import Step

_UNFOLLOWED = Verdict(State.SKIPPED, Reason.NOFOLLOW)


def dead_end(step: Step, verdict: Verdict) -> None:
    """Its links count as nofollow: they are recorded, and one on another page outranks them."""
    step.verdict = verdict
    for url, _, _ in step.seen.links if step.seen else ():
        step.leads[url] = Lead(url, Via.NOFOLLOW, refusal=_UNFOLLOWED)
    step.seen = None  # for the strategies that come after
