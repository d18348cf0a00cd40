"""A page that is said to link to a seed has to show that it does."""

from spinrag.model.job import Via
from spinrag.model.seed import Seed
from spinrag.model.url import site_of, split
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.scope import lies_beneath
from spinrag.strategy.base import Step, Strategy

_UNCONFIRMED = Verdict(State.FETCHED, Reason.NO_BACKLINK)


def leads_to(url: str, seed: Seed) -> bool:
    """To the seed or, if the seed is a folder, to a page in it. Twins of its site count."""
    for root in seed.roots:
        path, seeds_path = split(url)[1], split(root)[1]
        if site_of(url) == site_of(root) and path.partition("?")[0] == seeds_path:
            return True
        if url == root or (lies_beneath(url, root) and _is_folder(seeds_path)):
            return True
    return False


def _is_folder(path: str) -> bool:
    name = path.rpartition("/")[2]
    return "." not in name or name.startswith("index.")


class Backlinks(Strategy):
    name = "backlinks"

    def consider(self, step: Step) -> None:
        job, seen = step.job, step.seen
        if job.via is not Via.BACKLINK or not seen or self.setting.in_scope(job.url, job.seed):
            return
        seed = self.setting.seed(job.seed)
        if not any(leads_to(link.url, seed) for link in seen.links):
            step.verdict = _UNCONFIRMED
