"""Finds the names in a query, and the pages and the headings that define them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spinrag.model.document import Document
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.definitions import (
    NAME,
    Definition,
    NameEvidence,
    Path,
    definition_of,
    heading_definitions,
    looks_like_code,
    lookup_prefix,
    path_of,
    title_definitions,
)
from spinrag.search.query.combinators import Query, constant, dis_max, term
from spinrag.search.searcher import Searcher

DEFINITION_WEIGHT = 14.0  # without it, a page scores up to about 10 times the IDF of a word
EVIDENCE_WEIGHTS = {
    NameEvidence.TITLE: 1,
    NameEvidence.ID: 1,
    NameEvidence.HEADING: 0.6,
    NameEvidence.WORD: 0.1,
}
OTHER_CASE = 0.5  # `hashmap.put` means `HashMap.put`, unless a name is spelt just so
OTHER_QUALIFIERS = 0.8  # this applies if the query leaves some out, and again if it has others
MEMBER_AS_WORD = 0.25  # `backup` seldom means `Connection.backup`
AMONG_WORDS = 0.5  # this weighs a name beside other words, and is divided by the number of all
AS_TWO_WORDS = 0.2  # this weighs `list.sort` in the query "list sort"
AS_JOINED_WORDS = 0.4  # this weighs `HashMap` in the query "hash map"
MAX_JOINED_WORDS = 4
SURE_MATCH = 0.35  # beside other words, a name opens its definition only if it matches better
FEW_PAGES = 4  # a name that more pages define, such as `close`, says less about each
MAX_NAMES = 4
MAX_DEFINITIONS = 50  # so many spellings and qualifiers of one name are searched for

_ONLY_A_NAME = re.compile(rf"[.$@%]?({NAME.pattern})(!?(?: ?\([^()]*\)?)?)[;?]?")
_UNCLOSED_DUNDER = re.compile(r"(\w+\.)*__\w*[^\W_]_?")  # `__enter` is the start of `__enter__`


class QueryName(NamedTuple):
    """A name in a query. Its weight is 1 if it is the whole query."""

    path: Path
    weight: float
    is_code: bool = True
    """It is False if the name may be an ordinary word."""

    def match(self, definition: Definition) -> float:
        """Return from 0 to 1 how likely it is that this name means the definition."""
        path, evidence = definition
        nearest = min(len(self.path), 2)
        if lookup_prefix(path[-nearest:]) != lookup_prefix(self.path):
            return 0
        score: float = EVIDENCE_WEIGHTS[evidence]
        if path[-nearest:] != self.path[-nearest:]:
            score *= OTHER_CASE
        if path[:-nearest] != self.path[:-nearest]:
            score *= OTHER_QUALIFIERS if self.is_code else MEMBER_AS_WORD
        if path[-len(self.path) : -nearest] != self.path[:-nearest]:
            score *= OTHER_QUALIFIERS
        return score


def names_in(text: str) -> list[QueryName]:
    """Return the names that the words of a query may be."""
    if _UNCLOSED_DUNDER.fullmatch(text):
        return [QueryName(path_of(name), 1) for name in (text, f"{text.rstrip('_')}__")]
    if only := _ONLY_A_NAME.fullmatch(text):
        return [QueryName(path_of(only[1]), 1, only[1] != text or looks_like_code(text))]
    words = text.split()
    names = [
        QueryName(path_of(word[0]), AMONG_WORDS / len(words))
        for word in NAME.finditer(text)
        if looks_like_code(word[0]) or text.startswith("(", word.end())
    ]
    if len(words) == 2 and all(map(NAME.fullmatch, words)):
        names.append(QueryName(path_of(".".join(words)), AS_TWO_WORDS))
    if len(words) <= MAX_JOINED_WORDS and (joined := "".join(words)).isalpha():
        names.append(QueryName((joined,), AS_JOINED_WORDS))
    return list(dict.fromkeys(names))[:MAX_NAMES]


def is_defined(searcher: Searcher, name: QueryName) -> bool:
    """Return whether any page may define a name. Most words of a query are no names."""
    return searcher.has_more_terms("defines", lookup_prefix(name.path), than=0)


def definition_boosts(searcher: Searcher, names: Sequence[QueryName]) -> Iterator[Query]:
    """Yield for each name a query that scores the pages that define it."""
    for name in names:
        if found := searcher.terms("defines", lookup_prefix(name.path), limit=MAX_DEFINITIONS):
            pages = (searcher.doc_freq("words", word) for word in words_of(" ".join(name.path)))
            weight = DEFINITION_WEIGHT * name.weight * sum(map(searcher.idf, pages))
            yield dis_max(
                constant(
                    term("defines", text),
                    weight * name.match(definition_of(text)) * min(1, FEW_PAGES / count) ** 0.5,
                )
                for text, count in found
            )


def defining_heading(page: Document, url: str, names: Sequence[QueryName]) -> int | None:
    """Return the index of the heading that defines one of the names, if the title does not."""
    of_title = title_definitions(page.title, url) if names else []
    best, best_score = None, 0.0
    for name in names:
        least = max([0 if name.weight == 1 else SURE_MATCH, *map(name.match, of_title)])
        last = name.path[-1].lower()
        for index, heading in enumerate(page.headings):
            if last in heading.text.lower():
                match = max(map(name.match, heading_definitions(heading, of_title)), default=0)
                if match > least and match * name.weight > best_score:
                    best, best_score = index, match * name.weight
    return best
