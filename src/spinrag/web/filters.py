"""Builds the filters beside the results. Each value is a link, with the total that it leads to."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from spinrag.search.index.facets import tag_for
from spinrag.search.query.parser import Clause, Occur, parse
from spinrag.search.search import Facets
from spinrag.web.templating import language_name

_WORD = re.compile(r'(?:[^\s"]|"[^"]*")+')  # a phrase is one word, whatever it holds
_KINDS: tuple[tuple[str, str, str, Callable[[str], str]], ...] = (
    ("Site", "site", "sites", str),
    ("Type", "filetype", "filetypes", str.upper),
    ("Language", "lang", "languages", language_name),
    ("Version", "version", "versions", str),
)


@dataclass(frozen=True, slots=True)
class FilterChoice:
    """One value of a filter, with the link that switches it on or off."""

    label: str
    count: int | None
    """It is None for a filter that is no facet value, such as a site with a path."""
    is_on: bool
    query: str
    """The query without this value if it is on, and else with it in place of the other values."""


def groups(
    query: str, facets: Facets | None, facets_of: Callable[[str], Facets | None]
) -> dict[str, list[FilterChoice]]:
    """Return the choices under each title, for the filters that are on or have several values."""
    words = _WORD.findall(query + '"' * (query.count('"') % 2))
    found = {}
    for title, operator, field, label in _KINDS:
        values = [(word, _value_in(word, operator)) for word in words]
        chosen = dict.fromkeys(value for _, value in values if value)
        others = _without(words, {word for word, value in values if value})
        # A choice replaces the others of its kind, so each is counted as if none of them were on.
        counted = facets_of(others) if chosen else facets
        counts = {facet.value: facet.count for facet in getattr(counted, field, ())}
        if chosen or len(counts) > 1:
            links = {one: _without(words, {w for w, v in values if v == one}) for one in chosen}
            links |= {one: f"{others} {operator}:{one}" for one in counts if one not in chosen}
            found[title] = [
                FilterChoice(label(one), counts.get(one), one in chosen, link)
                for one, link in links.items()
            ]
    return found


def _value_in(word: str, operator: str) -> str:
    """Return the value that a word of a query chooses for a filter, or "" if it chooses none."""
    match parse(word):
        case [Clause(Occur.MUST, [term])] if term.operator == operator:
            return tag_for(operator, term.text).partition(":")[2]
    return ""


def _without(words: list[str], removed: set[str]) -> str:
    """Join the words other than `removed`, with no operator or bracket that belonged to those."""
    clauses: list[list[str]] = []  # the words of each are joined by OR
    for before, word in pairwise(["", *words]):
        if word not in ("OR", "AND"):
            if before != "OR" or not clauses:
                clauses.append([])
            clauses[-1].append(word)
    for clause in clauses:
        if not removed.isdisjoint(clause):
            clause[:] = (word.strip("()") for word in clause if word not in removed)
    return " ".join(" OR ".join(clause) for clause in clauses if clause)
