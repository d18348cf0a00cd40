"""Computes the stems and the identifiers of a text, with a cache for each token.

A crawl meets the same words again and again, and without the cache a third of indexing is stemming.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain, filterfalse
from operator import mul
from typing import Any, NamedTuple, TypeVar

from spinrag.search.analysis.analyzers import MAX_WORD_BYTES, stemmer
from spinrag.search.analysis.identifiers import identifier_parts, identifiers_in, tokens_of

V = TypeVar("V")

MAX_CACHED_TOKENS = 400_000  # in all caches together, which then take about 55 MB


class _TokenCache(dict[bytes, V]):
    """Caches `compute` for each token. A hit is a plain dictionary lookup, unlike in lru_cache."""

    def __init__(self, compute: Callable[[bytes], V]) -> None:
        self._compute = compute
        _caches.append(self)

    def __missing__(self, token: bytes) -> V:
        value = self._compute(token)
        if len(token) <= MAX_WORD_BYTES:
            self[token] = value
        return value

    def get_all(self, tokens: Iterable[bytes]) -> Iterable[V]:
        return map(self.__getitem__, tokens)


_caches: list[_TokenCache[Any]] = []
_identifiers = _TokenCache(identifiers_in)
_parts = _TokenCache(identifier_parts)


@cache
def _stem_cache(language: str) -> _TokenCache[str]:
    analyze = stemmer(language).analyze
    return _TokenCache(lambda token: " ".join(analyze(token.decode())) + " ")


class AnalysedText(NamedTuple):
    """The stems and the identifiers that a text adds to the index."""

    stems: str
    """Each stem is here as often as it occurs, and once more as a part of an identifier."""
    names: set[bytes]


def analyse(tokens: list[bytes], language: str) -> AnalysedText:
    if sum(map(len, _caches)) > MAX_CACHED_TOKENS:  # one limit covers all languages
        for token_cache in _caches:
            token_cache.clear()
    counts, stems = Counter(tokens), _stem_cache(language)
    unusual = chain(filterfalse(bytes.isalpha, counts), filterfalse(bytes.islower, counts))
    names = set(chain.from_iterable(_identifiers.get_all(unusual)))
    parts = chain.from_iterable(_parts.get_all(names))
    repeated = map(mul, stems.get_all(counts), counts.values())
    return AnalysedText("".join(chain(repeated, stems.get_all(parts))), names)


def stems_of(text: str, language: str) -> str:
    """Return the stems of a text that has been through `prepared`, in no particular order."""
    return analyse(tokens_of(text), language).stems if text else ""
