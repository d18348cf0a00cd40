"""What to look for in the text of a hit."""

from collections.abc import Iterator
from itertools import islice, pairwise

from spinrag.search.analysis.analyzers import AS_WRITTEN, UNSPACED, prepared, words_of
from spinrag.search.highlight.highlighter import HighlightTerm
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query.parser import Clause, Occur
from spinrag.search.query.term_queries import SHORT_RUN, pieces_of

MAX_NEEDLES = 16


def needles_of(
    reader: IndexSearcher, clauses: list[Clause], telling: list[str]
) -> list[HighlightTerm]:
    """The heaviest first. A rare word weighs more, and a phrase as much as all its words."""

    def needle(words: list[str], is_prefix: bool = False) -> HighlightTerm:
        pages = (reader.pages("words", word) for word in words_of(" ".join(words)))
        return HighlightTerm(tuple(words), sum(map(reader.idf, pages)), is_prefix)

    found, pieces = [], [*telling]
    for need, items in clauses:
        for item in items if need is not Occur.BARRED else ():
            if item.operator in ("", "title") and (item.is_phrase or item.is_prefix):
                found.append(needle(_words(item.text), item.is_prefix))
            elif item.operator in ("", "title") and need is Occur.REQUIRED:
                pieces += pieces_of(item.text)
    found += islice((needle(words) for piece in pieces for words in _forms(piece)), MAX_NEEDLES)
    found += (
        HighlightTerm((form,), one.weight / 2)
        for one in tuple(found)
        if len(one.words) == 1
        for form in reader.dutch_forms(one.words[0])
    )
    distinct = (needle for needle in dict.fromkeys(found) if needle.words)
    return sorted(distinct, key=lambda needle: -needle.weight)[:MAX_NEEDLES]


def _words(text: str) -> list[str]:
    return AS_WRITTEN.analyze(prepared(text))


def _forms(piece: str) -> Iterator[list[str]]:
    yield (words := _words(piece))
    if UNSPACED.match(piece):
        yield from map(list, pairwise(words if len(words) >= SHORT_RUN else ()))
    elif len(words) > 1:
        yield from ([word] for word in words if len(word) > 2)
