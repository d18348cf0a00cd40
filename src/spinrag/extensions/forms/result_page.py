"""Splitting the response to a form into its records, its other views and its own text."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from spinrag.extensions.forms.pagination import is_view, landing_of, record_key
from spinrag.extensions.forms.state import digest
from spinrag.extensions.forms.term_stats import words_in
from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.url import is_web
from spinrag.model.visit import ParsedPage
from spinrag.policy.traps.url_pattern import NUMBER, url_pattern_of, words_from_url

MAX_BOILERPLATE = 1_000  # A template holds this many links, and as many lines.
MAX_LINES = 2_000
MAX_PATTERNS = 20
RECORD_WORDS = 12  # Fewer words are a message, such as that the query is too short.
SNIPPET_WORDS = 150  # No result list says more than this about each of its links.
LIST_LINKS = 5


@dataclass(slots=True)
class ResultPage:
    records: dict[str, Link]
    """The key is the URL without its tracking and search parameters."""
    views: list[Link]
    lines: dict[str, int]
    """These are the lines that a page without results lacks, each with its number of words."""


@dataclass(slots=True)
class ResultTemplate:
    """What all the responses to one form have in common."""

    boilerplate: list[int] = field(default_factory=list)
    """These are the digests of the links and lines of its page without results."""
    landing: str = ""
    """This is the URL pattern of that page, if the form redirects."""
    shapes: dict[str, int] = field(default_factory=dict)
    """This counts the URL patterns of the records on its result lists."""

    def learn_boilerplate(self, url: str, parsed: ParsedPage) -> None:
        links = (record_key(link.url, url) for link in parsed.links[:MAX_BOILERPLATE])
        query_words = _query_words(url)
        lines = (_line_digests(line, query_words) for line in _lines(parsed)[:MAX_BOILERPLATE])
        self.boilerplate = sorted(set(map(digest, links)).union(*lines))

    def learn_patterns(self, records: Iterable[Link]) -> None:
        shapes = Counter(self.shapes) + Counter(_pattern_of(link.url) for link in records)
        self.shapes = dict(shapes.most_common(MAX_PATTERNS))

    def read(self, url: str, parsed: ParsedPage, is_list: Callable[[str], object]) -> ResultPage:
        boilerplate, query_words = set(self.boilerplate), _query_words(url)
        results = ResultPage({}, [], {})
        for link in parsed.links:
            if link.via is Via.IMAGE or link.url == url:
                continue
            if is_web(link.url) and (is_list(link.url) or is_view(link, url)):
                results.views.append(link)
            elif link.via in (Via.LINK, Via.NOFOLLOW):
                if digest(record := record_key(link.url, url)) not in boilerplate:
                    results.records.setdefault(record, link)
        for line in _lines(parsed):
            if boilerplate.isdisjoint(_line_digests(line, query_words)):
                results.lines[line] = len(words_in(line))
        return results

    def is_record(self, results: ResultPage, landed_at: str | None, has_box: bool) -> bool:
        """Return whether the page holds its results itself, rather than links to them."""
        usual = sum(self.shapes.values()) / 10
        shapes = Counter(_pattern_of(link.url) for link in results.records.values())
        listed = sum(n for shape, n in shapes.items() if self.shapes.get(shape, 0) >= usual)
        if landed_at and landing_of(landed_at) != self.landing:
            is_usual = _pattern_of(landed_at) in self.shapes
            return is_usual or bool(self.landing) or max(shapes.values(), default=0) < LIST_LINKS
        if listed and has_box:
            return False
        return sum(results.lines.values()) >= RECORD_WORDS + listed * SNIPPET_WORDS


def _lines(parsed: ParsedPage) -> list[str]:
    return parsed.document.whole_text.split("\n", MAX_LINES)[:MAX_LINES]


def _query_words(url: str) -> frozenset[str]:
    return words_from_url("//" + url.partition("?")[2])


def _line_digests(line: str, query_words: frozenset[str]) -> tuple[int, int]:
    """Return the digests of a line without numbers, with and without the words of the query."""
    words = words_in(NUMBER.sub(" ", line))
    return digest(" ".join(words)), digest(" ".join(w for w in words if w not in query_words))


def _pattern_of(url: str) -> str:
    """Return the pattern of a URL. The pages of one folder share it, whatever their names."""
    folder = url.rpartition("/")[0]
    shape = url_pattern_of(f"{folder}/page" if folder.count("/") > 2 and "?" not in url else url)
    return " ".join(shape if shape.query else shape.generic)
