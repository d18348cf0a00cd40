"""Derives from a query the terms to highlight in its hits."""

from collections.abc import Iterator
from itertools import islice, pairwise

from spinrag.search.analysis.analyzers import UNSPACED, unfolded_words, words_of
from spinrag.search.highlight.highlighter import HighlightTerm
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query.parser import Clause, Occur
from spinrag.search.query.term_queries import SHORT_RUN, split_tokens

MAX_TERMS = 16


def highlight_terms(
    searcher: IndexSearcher, clauses: list[Clause], content_words: list[str]
) -> list[HighlightTerm]:
    """Return the terms by falling weight. Rare words weigh more, and a phrase sums its words."""

    def weigh(words: list[str], is_prefix: bool = False) -> HighlightTerm:
        pages = (searcher.doc_freq("words", word) for word in words_of(" ".join(words)))
        return HighlightTerm(tuple(words), sum(map(searcher.idf, pages)), is_prefix)

    found, tokens = [], [*content_words]
    for occur, terms in clauses:
        for query_term in terms:
            if occur is Occur.MUST_NOT or query_term.operator not in ("", "title"):
                continue
            if query_term.is_phrase or query_term.is_prefix:
                found.append(weigh(unfolded_words(query_term.text), query_term.is_prefix))
            elif occur is Occur.MUST:
                tokens += split_tokens(query_term.text)
    found += islice((weigh(words) for token in tokens for words in _forms(token)), MAX_TERMS)
    found += (
        HighlightTerm((form,), original.weight / 2)
        for original in tuple(found)
        if len(original.words) == 1
        for form in searcher.dutch_forms(original.words[0])
    )
    distinct = (term for term in dict.fromkeys(found) if term.words)
    return sorted(distinct, key=lambda term: -term.weight)[:MAX_TERMS]


def _forms(token: str) -> Iterator[list[str]]:
    """Yield the words of a token as one phrase, and then its pairs of characters or its parts."""
    yield (words := unfolded_words(token))
    if UNSPACED.match(token):
        yield from map(list, pairwise(words if len(words) >= SHORT_RUN else ()))
    elif len(words) > 1:
        yield from ([word] for word in words if len(word) > 2)
