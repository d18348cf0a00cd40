"""Limits what one query may cost.

tantivy builds a whole automaton before it matches anything. It stops at 1,000 states, but the work
for each state grows with the size of the expression once its repetitions are written out:
`(.?){900}` takes nine seconds to be rejected.

tantivy cannot be interrupted, so the cost is estimated from the text of the query before any work
is done. A query therefore gets the same cost on every machine, and in every collection. The
weights were measured: a point is about a millisecond on a few thousand pages.
"""

import re

from spinrag.model.errors import UsageError
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.identifiers import split_camel_case
from spinrag.search.query import parser
from spinrag.search.query.filename_queries import patterns_in
from spinrag.search.query.parser import MAX_TERMS, Clause, Occur, QueryTerm
from spinrag.search.query.term_queries import MAX_PARTS, split_tokens

ANY_CHARACTER = 10  # UTF-8 has about that many kinds of byte sequence
OPTIONAL = 2  # a question mark adds this, as the automaton must track both ways
UNICODE_CLASS = 1000  # such as \pL, which is hundreds of ranges and alone takes a second
MAX_SIZE = 1_000_000  # a larger size is reported as this one

_TOKEN = re.compile(
    r"""(?P<count>\{[\d\s,]*\})
      | (?P<set>\[\^?\]?(?:\\.|\[[^][\\]*\]|[^][\\])*\])
      | \\[pPxuU]\{[^}]*\} | \\[pP]. | \\. | .""",
    re.DOTALL | re.VERBOSE,
)
_UNICODE_CLASS = re.compile(r"\\[pP]")
_BEYOND_ASCII = re.compile(r"\[(?::?\^)|\\[sSxuU]|[^\x00-\x7f]")

MAX_COST = 500
MAX_PLAIN_COST = 250  # plain words past this are ignored, so that no question is ever refused
MAX_OFFSET = 100_000  # all the hits that are skipped have to be ranked

DATE_COST = 10  # it reads the date of every page
LINK_COST = 20
NAME_COST = 20  # it reads every file name
PHRASE_COST = 3  # this is added to the cost of its words
PREFIX_COST = 20
PHRASE_PREFIX_COST = 150  # it reads the positions of every word with that prefix
LATE_WORDS_PER_POINT = 10  # the words of a phrase past the 64th must match, but do not rank


def regex_size(regex: str) -> int:
    """Return a size that errs on the high side. A plain character has size 1."""
    total = last = 0  # `last` is the size of what a count would repeat
    for token in _TOKEN.finditer(regex):
        text = token[0]
        if token["count"]:
            counts = [int(digits.lstrip("0")[:7] or 0) for digits in re.findall(r"\d+", text)]
            added = last * (max([1, *counts]) - 1)
            total, last = total + added, last + added
        elif text in ")]":  # a group is taken for all that came before, however it is nested
            total = last = total + 1
        elif text == "?":
            total, last = total + OPTIONAL, last + OPTIONAL
        elif text not in "*+" and not text.isspace():
            last = _size_of(text)
            total += last
        if total >= MAX_SIZE:
            return MAX_SIZE
    return total


def _size_of(atom: str) -> int:
    """Return the size of one character, escape or set of characters."""
    if len(atom) == 1:
        return ANY_CHARACTER if atom == "." else len(atom.encode())
    size = 1 + len(atom) // 3  # a range is written with three characters
    size += ANY_CHARACTER * len(_BEYOND_ASCII.findall(atom))
    return size + UNICODE_CLASS * len(_UNICODE_CLASS.findall(atom))


def parse_within_limit(query: str) -> list[Clause]:
    """Parse a query, and raise UsageError if it would cost too much."""
    clauses = parser.parse(query)
    if (cost := cost_of(clauses)) > MAX_COST:
        raise UsageError(
            f"this query is too expensive: it costs {cost:,} points, and the limit is {MAX_COST}."
            " Use fewer or simpler name: patterns, fewer words that end in *, or fewer operators"
        )
    return clauses


def cost_of(clauses: list[Clause]) -> int:
    plain: list[str] = []
    cost = 0
    for occur, terms in clauses:
        for term in terms:
            if occur is Occur.SHOULD and term.is_plain:
                plain += split_tokens(term.text)
            else:
                cost += _term_cost(term)
    return cost + sum(map(_word_cost, set(within_plain_limit(plain))))


def within_plain_limit(tokens: list[str]) -> list[str]:
    """Return those of the plain words of a query that are searched for. A repeat is free."""
    cost = 0
    for token in dict.fromkeys(tokens):
        cost += _word_cost(token)
        if cost > MAX_PLAIN_COST:
            return tokens[: tokens.index(token)]
    return tokens


def plain_words_in(clauses: list[Clause]) -> list[int]:
    """Return the places of the clauses that are plain words, which a long query can do without."""
    return [
        index
        for index, (occur, terms) in enumerate(clauses)
        if occur is Occur.SHOULD and all(term.is_plain for term in terms)
    ]


def _word_cost(token: str) -> int:
    """Count each part of a compound or an identifier, and each character of an unspaced script."""
    parts = len(words_of(token))
    return min(parts, MAX_PARTS) if parts > 1 else max(1, len(split_camel_case(token)))


def _term_cost(term: QueryTerm) -> int:
    if term.operator in parser.TEXT_OPERATORS:
        return _text_cost(term)
    if term.operator in parser.FILTERS or term.is_exact_name:
        return 1
    if term.operator == "name":
        return NAME_COST + len(term.text) + sum(map(regex_size, patterns_in(term.text)))
    return LINK_COST if term.operator == "link" else DATE_COST


def _text_cost(term: QueryTerm) -> int:
    words = len(words_of(term.text))
    if term.is_prefix:
        return PREFIX_COST if words == 1 else PHRASE_PREFIX_COST + words
    ranking = sum(map(_word_cost, split_tokens(term.text)[:MAX_TERMS]))
    late_words = max(0, words - ranking)
    return PHRASE_COST * term.is_phrase + ranking + late_words // LATE_WORDS_PER_POINT
