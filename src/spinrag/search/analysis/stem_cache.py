"""The stems and the names in a text.

A crawl meets the same few words again and again, and stemming them was a third of indexing. So
each token is worked out once, and a page only counts its tokens.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain, filterfalse
from operator import mul
from typing import Any, NamedTuple, TypeVar

from spinrag.search.analysis.analyzers import MAX_WORD_BYTES, stemmer
from spinrag.search.analysis.identifiers import names_in, parts_of, tokens_of

V = TypeVar("V")

REMEMBERED_TOKENS = 400_000  # of all kinds together: about 55 MB


class _Memo(dict[bytes, V]):
    """What `work_out` gives for each token. Unlike with lru_cache, `map` calls nothing of ours."""

    def __init__(self, work_out: Callable[[bytes], V]) -> None:
        self._work_out = work_out
        _memos.append(self)

    def __missing__(self, token: bytes) -> V:
        value = self._work_out(token)
        if len(token) <= MAX_WORD_BYTES:
            self[token] = value
        return value

    def of(self, tokens: Iterable[bytes]) -> Iterable[V]:
        return map(self.__getitem__, tokens)


_memos: list[_Memo[Any]] = []
_names = _Memo(names_in)
_parts = _Memo(parts_of)


@cache
def _stems(language: str) -> _Memo[str]:
    return _Memo(partial(_stems_of, stemmer(language).analyze))


def _stems_of(analyze: Callable[[str], list[str]], token: bytes) -> str:
    return " ".join(analyze(token.decode())) + " "


class Analysed(NamedTuple):
    stems: str
    """In no order: as often as they occur, and once more as a hump of a name."""
    names: set[bytes]


def analysed(tokens: list[bytes], language: str) -> Analysed:
    if sum(map(len, _memos)) > REMEMBERED_TOKENS:
        for memo in _memos:
            memo.clear()
    counts, stems = Counter(tokens), _stems(language)
    unusual = chain(filterfalse(bytes.isalpha, counts), filterfalse(bytes.islower, counts))
    names = set(chain.from_iterable(_names.of(unusual)))
    parts = chain.from_iterable(_parts.of(names))
    repeated = map(mul, stems.of(counts), counts.values())
    return Analysed("".join(chain(repeated, stems.of(parts))), names)


def stems_of(text: str, language: str) -> str:
    """Of a text that has been prepared."""
    return analysed(tokens_of(text), language).stems if text else ""
