"""Reading an answer to a form: its records, its other views, and the text that is its own."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from spinrag.extensions.forms.pagination import is_view, landing_of, record_behind
from spinrag.extensions.forms.state import digest
from spinrag.extensions.forms.term_stats import words_in
from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.url import is_web
from spinrag.model.visit import ParsedPage
from spinrag.policy.traps.url_pattern import NUMBER, url_pattern_of, words_from_url

MAX_FRAME = 1_000  # links, and as many lines
MAX_LINES = 2_000
MAX_SHAPES = 20
RECORD_WORDS = 12  # fewer are a message, such as that the query is too short
SNIPPET_WORDS = 150  # no list says more about each of its links
LIST_LINKS = 5


@dataclass(slots=True)
class ResultPage:
    records: dict[str, Link]
    """By what identifies each."""
    views: list[Link]
    lines: dict[str, int]
    """Those that a page without results lacks, each with its number of words."""


@dataclass(slots=True)
class Look:
    """What the answers of one form look like."""

    frame: list[int] = field(default_factory=list)
    """The links and lines of its page without results."""
    landing: str = ""
    """Where that page is, if the form redirects."""
    shapes: dict[str, int] = field(default_factory=dict)
    """How often the links on its lists have had each."""

    def learn_frame(self, url: str, parsed: ParsedPage) -> None:
        links = (record_behind(link.url, url) for link in parsed.links[:MAX_FRAME])
        lines = (_gist(line, frozenset()) for line in _lines(parsed)[:MAX_FRAME])
        echo = words_from_url("//" + url.partition("?")[2])
        gists = (_gist(line, echo) for line in _lines(parsed)[:MAX_FRAME])
        self.frame = sorted({*map(digest, links), *map(digest, lines), *map(digest, gists)})

    def learn_shapes(self, records: Iterable[Link]) -> None:
        shapes = Counter(self.shapes) + Counter(_shape(link.url) for link in records)
        self.shapes = dict(shapes.most_common(MAX_SHAPES))

    def read(self, url: str, parsed: ParsedPage, is_list: Callable[[str], bool]) -> ResultPage:
        frame, echo = set(self.frame), words_from_url("//" + url.partition("?")[2])
        results = ResultPage({}, [], {})
        for link in parsed.links:
            if link.via is Via.IMAGE or link.url == url:
                continue
            if is_web(link.url) and (is_list(link.url) or is_view(link, url)):
                results.views.append(link)
            elif link.via in (Via.LINK, Via.NOFOLLOW):
                if digest(record := record_behind(link.url, url)) not in frame:
                    results.records.setdefault(record, link)
        for line in _lines(parsed):
            if frame.isdisjoint(digest(_gist(line, words)) for words in (echo, frozenset())):
                results.lines[line] = len(words_in(line))
        return results

    def is_record(self, results: ResultPage, landed_at: str | None, has_box: bool) -> bool:
        """Whether the page holds its results itself, rather than links to them."""
        usual = sum(self.shapes.values()) / 10
        shapes = Counter(_shape(link.url) for link in results.records.values())
        listed = sum(n for shape, n in shapes.items() if self.shapes.get(shape, 0) >= usual)
        if landed_at and landing_of(landed_at) != self.landing:
            is_usual = _shape(landed_at) in self.shapes
            return is_usual or bool(self.landing) or max(shapes.values(), default=0) < LIST_LINKS
        if listed and has_box:
            return False
        return sum(results.lines.values()) >= RECORD_WORDS + listed * SNIPPET_WORDS


def _lines(parsed: ParsedPage) -> list[str]:
    return parsed.document.text.split("\n", MAX_LINES)[:MAX_LINES]


def _gist(line: str, echo: frozenset[str]) -> str:
    return " ".join(word for word in words_in(NUMBER.sub(" ", line)) if word not in echo)


def _shape(url: str) -> str:
    """The pages of one folder are alike, whatever their names."""
    folder = url.rpartition("/")[0]
    shape = url_pattern_of(f"{folder}/page" if folder.count("/") > 2 and "?" not in url else url)
    return " ".join(shape if shape.query else shape.generic)
