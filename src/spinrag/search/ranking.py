"""From BM25's order to the order of the hits."""

from dataclasses import dataclass

from spinrag.search.analysis import DEFAULT_LANGUAGE, prepared, stemmer
from spinrag.search.standing import Standings
from spinrag.store import catalog
from spinrag.store.database import Database

PAGERANK_POWER = 0.05
TITLED_PAGES = 50  # the best of which get a second look
TITLE_BONUS = 0.3  # for a title that is the query, and no more


@dataclass(slots=True)
class Ranked:
    id: int
    score: float
    copies: int = 0


def ranked(
    db: Database,
    scored: list[tuple[float, int]],
    standings: Standings,
    words: list[str],
    window: int,
) -> list[Ranked]:
    """The best first, and of each group of near-copies only the best.

    Past the `window`, BM25's order stands: a longer list then starts as a shorter one does.
    """
    fits = _title_fits(db, [id for _, id in scored[:TITLED_PAGES]], words)
    pages = []
    for place, (score, id) in enumerate(scored):
        prior = standings[id].pagerank ** PAGERANK_POWER * (1 + TITLE_BONUS * fits.get(id, 0))
        score = score or 1  # a bare filter scores 0
        pages.append((-score * prior, 0, id) if place < window else (-score, place, id))
    groups: dict[int, Ranked] = {}
    for score, _, id in sorted(pages):
        if (group := standings[id].original or id) in groups:
            groups[group].copies += 1
        else:
            groups[group] = Ranked(id, -score)
    return list(groups.values())


def _title_fits(db: Database, ids: list[int], words: list[str]) -> dict[int, float]:
    stems = stemmer(DEFAULT_LANGUAGE).analyze
    asked = set(stems(prepared(" ".join(words))))
    fits = {}
    for id, (_, title) in catalog.titles(db, ids).items():
        if asked and (said := set(stems(prepared(title)))):
            fits[id] = len(asked & said) ** 2 / (len(asked) * len(said))
    return fits
