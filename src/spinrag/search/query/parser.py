"""Reading a query. Whatever is not well-formed is taken for words, so nothing is an error."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from enum import Enum, auto
from typing import NamedTuple

from spinrag.model.text import printable
from spinrag.search.analysis.analyzers import normalised, words_of

MAX_CHARACTERS = 3000
MAX_ITEMS = 64

TEXT_OPERATORS = ("", "title", "inurl")
FILTERS = ("site", "filetype", "type", "lang")

_SYNONYMS = {"intitle": "title", "url": "inurl", "ext": "filetype", "language": "lang"}
_OPERATORS = "|".join(
    [*TEXT_OPERATORS[1:], *FILTERS, "after", "before", "link", "name", *_SYNONYMS]
)
_ITEM = re.compile(
    rf"""[(]*(?P<sign>[+-](?=[\w"]))?(?:(?P<operator>{_OPERATORS}):(?=[^\s:]))?
         (?:"(?P<phrase>[^"]*)"|"?(?P<bare>[^\s"]+))""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTES = str.maketrans(dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"'))
_DAY = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?:T.*)?", re.ASCII)


class Occur(Enum):
    WANTED = auto()
    REQUIRED = auto()
    BARRED = auto()


class QueryTerm(NamedTuple):
    text: str
    operator: str = ""
    is_phrase: bool = False
    is_prefix: bool = False

    @property
    def is_plain(self) -> bool:
        return not (self.operator or self.is_phrase or self.is_prefix)

    @property
    def is_exact_name(self) -> bool:
        return self.operator == "name" and self.is_phrase and "*" not in self.text


class Clause(NamedTuple):
    need: Occur
    items: tuple[QueryTerm, ...]
    """Any one of them will do."""


def parse(query: str) -> list[Clause]:
    clauses: list[Clause] = []
    is_alternative = False
    for match in _ITEM.finditer(cleaned(query)):
        if match[0] == "OR" and clauses:
            is_alternative = True
        elif match[0] != "AND" and (item := _item(match)):
            need = _need(match["sign"], item)
            if is_alternative and Occur.BARRED not in (need, clauses[-1].need):
                before = clauses.pop()
                need = Occur.REQUIRED if Occur.REQUIRED in (need, before.need) else need
                clauses.append(Clause(need, (*before.items, item)[:MAX_ITEMS]))
            else:
                clauses.append(Clause(need, (item,)))
            is_alternative = False
    return _without_repeats(_with_filters_joined(clauses))[:MAX_ITEMS]


def cleaned(query: str) -> str:
    text = unicodedata.normalize("NFKC", printable(query[:MAX_CHARACTERS]))
    return normalised(text)[:MAX_CHARACTERS].translate(_QUOTES)  # one ligature may be 18 letters


def day_in(text: str) -> date | None:
    """The first day of 2024, of 2024-03 or of 2024-03-15."""
    if match := _DAY.fullmatch(text):
        with suppress(ValueError):
            return date(*(int(part or 1) for part in match.groups()))
    return None


def _item(match: re.Match[str]) -> QueryTerm | None:
    operator = (match["operator"] or "").lower()
    operator = _SYNONYMS.get(operator, operator)
    text = match["phrase"] if match["bare"] is None else match["bare"]
    if text.count(")") > text.count("("):  # brackets group nothing, but people type them
        text = text.rstrip(")")
    if operator in ("after", "before") and not day_in(text):
        operator, text = "", f"{operator} {text}"
    if operator not in TEXT_OPERATORS:
        return QueryTerm(text, operator, match["bare"] is None)
    is_prefix = text.endswith("*") and text.rstrip("*")[-1:] not in ("", " ", ".")
    item = QueryTerm(text.rstrip("*"), operator, match["bare"] is None, is_prefix)
    return item if words_of(text) else None


def _need(sign: str | None, item: QueryTerm) -> Occur:
    if sign == "-":
        return Occur.BARRED
    return Occur.REQUIRED if sign or item.operator or item.is_phrase else Occur.WANTED


def _without_repeats(clauses: list[Clause]) -> list[Clause]:
    """Drop the clauses that were typed before. Plain words stay, as their order counts."""
    kept: dict[Clause | int, Clause] = {}
    for number, clause in enumerate(clauses):
        is_plain = clause.need is Occur.WANTED and all(item.is_plain for item in clause.items)
        kept.setdefault(number if is_plain else clause, clause)
    return list(kept.values())


def _with_filters_joined(clauses: list[Clause]) -> list[Clause]:
    """No page has two types or two languages, so `lang:nl lang:en` can only mean either.

    Filters come first, so that a query which is cut short keeps them.
    """
    filters: dict[str, list[QueryTerm]] = {}
    rest = []
    for clause in clauses:
        operator, *others = {item.operator for item in clause.items}
        if clause.need is Occur.REQUIRED and operator in FILTERS and not others:
            filters.setdefault(operator, []).extend(clause.items)
        else:
            rest.append(clause)
    return [*(Clause(Occur.REQUIRED, tuple(items)) for items in filters.values()), *rest]
