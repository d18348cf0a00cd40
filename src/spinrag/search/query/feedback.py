"""Scores pages by the words that the best matches begin with. This is pseudo-relevance feedback.

A question seldom has the very words of its answer, but the pages that match it best tend to.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest

from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.query.combinators import all_of, any_of, boost, term, term_set
from spinrag.search.searcher import Searcher

FEEDBACK_TERMS = 25
SCORE_POWER = 3  # a page that is well ahead of the others supplies most of the terms


def feedback_scores(
    searcher: Searcher, best: Mapping[int, float], ids: Sequence[int], language: str
) -> dict[int, float]:
    """Score the pages with these `ids` from 0 to 1, given the ids and the scores of the `best`."""
    shares = _stem_shares(searcher, best)
    searcher.prefetch(term("text", stem) for stem in shares)
    tf_idf = {
        stem: share * searcher.idf(searcher.doc_freq("text", stem))
        for stem, share in sorted(shares.items())
        if not is_stop_word(stem, language)
    }
    stems = nlargest(FEEDBACK_TERMS, tf_idf, key=tf_idf.__getitem__)
    query = any_of(boost(term("text", stem), shares[stem]) for stem in stems)
    among = all_of([term_set("id", ids), query])
    scores = searcher.top_pages(among, len(ids), weighted=True).scores
    highest = max(scores.values(), default=0)
    return {id: score / highest for id, score in scores.items()}


def _stem_shares(searcher: Searcher, best: Mapping[int, float]) -> dict[str, float]:
    """Return the share that each stem has of the titles and first sentences of the best pages."""
    shares: defaultdict[str, float] = defaultdict(float)
    for id, lead in searcher.leads(best.keys()).items():
        stems = lead.split()
        weight = (best[id] / max(best.values())) ** SCORE_POWER
        for stem in stems:
            shares[stem] += weight / len(stems)
    return shares
