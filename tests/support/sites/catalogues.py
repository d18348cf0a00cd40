"""Generated catalogues whose records only a search form reaches."""

import re
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from itertools import accumulate
from random import Random
from urllib.parse import urlencode

from tests.support.trap_sites import Reply, Request, Site, prose

RECORD_WORDS = 25
_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]


@dataclass(frozen=True, slots=True)
class Design:
    records: int = 5_000
    vocabulary: int = 8_000  # Invented words. With 0, they are some 200 English ones.
    zipf: bool = True
    matching: str = "and"  # Or "or", or "substring".
    categories: int = 12
    has_all: bool = True  # Whether the menu lets one search every category at once.
    page_size: int = 20
    paging: bool = False
    snippets: bool = False  # And a count of the results.
    links_apart: bool = False  # All snippets are one paragraph, above links that all say "more".
    front_words: int = 40
    empty_query: bool = True  # Whether it is answered.
    slugs: bool = False  # /item/slug, rather than /item?id=N.
    sort_name: str = "sort"
    seed: int = 1


class Catalogue:
    def __init__(self, design: Design) -> None:
        self.design = design
        random = Random(design.seed)
        words = _invented(design.vocabulary, random) or random.sample(prose.WORDS, len(prose.WORDS))
        weights = [*accumulate(1 / n if design.zipf else 1 for n in range(1, len(words) + 1))]
        numbers = range(design.records)
        self.words = [random.choices(words, cum_weights=weights, k=RECORD_WORDS) for _ in numbers]
        self.texts = [" ".join(record) for record in self.words]
        self.category = [f"c{random.randrange(design.categories)}" for _ in numbers]
        self.paths = [
            f"/item/{'-'.join(self.words[n][:2])}-{n}" if design.slugs else f"/item?id={n}"
            for n in numbers
        ]
        self._numbers = {path: n for n, path in enumerate(self.paths)}
        self._front = " ".join(random.choices(words, cum_weights=weights, k=design.front_words))
        self._index: dict[str, set[int]] = defaultdict(set)
        for number, record in enumerate(self.words):
            for word in record:
                self._index[word].add(number)
        options = "".join(f'<option value="c{n}">Shelf {n}' for n in range(design.categories))
        options = '<option value="">All' * design.has_all + options
        self.form = (
            '<form action="/search"><input name="q">'
            f'<select name="cat">{options}</select>'
            f'<select name="{design.sort_name}"><option value="a">Number<option value="t">Title'
            '<option value="z">Latest</select><button>Search</button></form>'
        )

    @property
    def site(self) -> Site:
        return Site(self.respond, frozenset(self.paths))

    def respond(self, request: Request) -> Reply:
        if request.target == "/":
            return self._page("Catalogue", f"<p>{self._front}")
        if request.path == "/search":
            return self._page("Search", self._results(request))
        if (number := self._numbers.get(request.target)) is None:
            return Reply(status=404)
        return self._page(self._title(number), f"<p>{self.texts[number]}", request.target)

    def _title(self, number: int) -> str:
        return " ".join(self.words[number][:3])

    def _snippet(self, number: int) -> str:
        return " ".join(self.words[number][3:15])

    def _page(self, title: str, content: str, page: str | None = None) -> Reply:
        body = f'<!doctype html><title>{title}</title><a href="/">Home</a>{self.form}{content}'
        return Reply(body.encode(), page=page)

    def _matches(self, text: str) -> set[int]:
        terms = re.findall(r"\w+", text.lower())
        if not text:
            return set(range(self.design.records))
        if self.design.matching == "substring":
            return {number for number, record in enumerate(self.texts) if text.lower() in record}
        sets = [self._index.get(term, set()) for term in terms] or [set()]
        return set.union(*sets) if self.design.matching == "or" else set.intersection(*sets)

    def _results(self, request: Request) -> str:
        design, query = self.design, request.query
        text, category = query.get("q", ""), query.get("cat")
        if not (text or design.empty_query):
            return "<p>Please type a word to search for."
        found = sorted(n for n in self._matches(text) if category in (None, self.category[n]))
        if (order := query.get(design.sort_name)) != "a":
            found = sorted(found, key=self._title) if order == "t" else found[::-1]
        page = request.number("page", 1) if design.paging else 1
        shown = found[(page - 1) * design.page_size : page * design.page_size]
        if not shown:
            return f"<p>Nothing matches {escape(text)}."
        parts = [f"<p>{len(found)} results for {escape(text)}"] * design.snippets
        if design.links_apart:
            parts.append(f"<p>{' … '.join(map(self._snippet, shown))}<ul>")
            parts += (f'<li><a href="{self.paths[n]}">more</a>' for n in shown)
        else:
            for n in shown:
                snippet = self._snippet(n) * design.snippets
                parts.append(f'<li><a href="{self.paths[n]}">{self._title(n)}</a> {snippet}')
        if design.paging and page * design.page_size < len(found):
            parts.append(f'<p><a href="?{escape(urlencode(query | {"page": page + 1}))}">Next</a>')
        return "".join(parts)


def _invented(count: int, random: Random) -> list[str]:
    words: dict[str, None] = {}
    while len(words) < count:
        words["".join(random.choices(_SYLLABLES, k=random.randint(2, 4)))] = None
    return list(words)


DESIGNS = {
    "zipf": Design(),
    "uniform": Design(zipf=False, vocabulary=6_000, slugs=True, snippets=True),
    "or": Design(matching="or", categories=3, sort_name="o"),
    "or-rare-words": Design(matching="or", zipf=False, vocabulary=40_000),
    "substring": Design(matching="substring", front_words=0, empty_query=False, slugs=True),
    "paging": Design(paging=True, snippets=True, empty_query=False),
    "no-empty-query": Design(vocabulary=2_000, empty_query=False, front_words=3, categories=4),
    "one-category-at-a-time": Design(has_all=False, categories=8),
    "200-categories": Design(categories=200, front_words=0, vocabulary=20_000),
    "links-named-more": Design(records=1_000, links_apart=True),
}
BEYOND_REACH = {
    # Every query matches either far more than a page holds, or far less.
    "uniform-3000": Design(zipf=False, vocabulary=3_000),
    "200-words": Design(zipf=False, vocabulary=0, snippets=True),
}
