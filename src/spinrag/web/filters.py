"""The filters beside the results. A filter is a word of the query, so a link can toggle it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from spinrag.search.search import Facets
from spinrag.web.languages import language_name

LISTED_CHOICES = 8

_WORD = re.compile(r'(?:[^\s"]|"[^"]*")+')  # a phrase is one word, whatever it holds
_KINDS: tuple[tuple[str, str, str, Callable[[str], str]], ...] = (
    ("Site", "site:", "sites", str),
    ("Type", "filetype:", "filetypes", str.upper),
    ("Language", "lang:", "languages", language_name),
)


@dataclass(frozen=True, slots=True)
class FilterChoice:
    label: str
    count: int | None
    """Unknown for a filter that was typed, such as a site with a folder."""
    is_on: bool
    query: str
    """With this filter toggled."""


def groups(
    query: str, facets: Facets | None, facets_of: Callable[[str], Facets | None]
) -> dict[str, list[FilterChoice]]:
    """By title, the kinds of filter that are in use or that offer a choice."""
    words = _WORD.findall(query + '"' * (query.count('"') % 2))
    found = {}
    for title, prefix, field, label in _KINDS:
        chosen = [w[len(prefix) :].lower() for w in words if w.lower().startswith(prefix)]
        others = " ".join(word for word in words if not word.lower().startswith(prefix))
        # Filters of one kind mean "either", so each is counted as if none of them were on.
        counted = facets_of(others) if chosen and others else facets
        counts = {facet.value: facet.count for facet in getattr(counted, field, ()) if facet.value}
        if chosen or len(counts) > 1:
            values = dict.fromkeys([*list(counts)[:LISTED_CHOICES], *chosen[:LISTED_CHOICES]])
            found[title] = [
                FilterChoice(label(v), counts.get(v), v in chosen, _toggled(words, prefix + v))
                for v in values
            ]
    return found


def _toggled(words: list[str], filter: str) -> str:
    rest = [word for word in words if word.lower() != filter]
    return " ".join([*rest, filter] if rest == words else rest)
