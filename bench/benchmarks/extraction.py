"""Score the main content and the metadata that spinrag and trafilatura take from real pages.

Both get the bytes of a page, and give its text, title, author and date. They take turns, a hundred
pages at a time. The content model was not trained on the held-out pages, nor on their sites.
"""

import argparse
import gc
import time
from collections.abc import Callable, Sequence
from statistics import mean
from typing import NamedTuple

import trafilatura

from bench.harness import wcxb
from bench.harness.report import machine, table
from bench.harness.wcxb import LabelledPage, Score, words_of
from spinrag.extract.html.page import HtmlPage
from spinrag.extract.html.reader import read_document, read_html


class Extracted(NamedTuple):
    text: str = ""
    title: str = ""
    author: str = ""
    published: str = ""
    type: str = ""


class Result(NamedTuple):
    page: LabelledPage
    found: Extracted
    score: Score
    seconds: float


def by_spinrag(html: bytes) -> Extracted:
    page, _ = read_document(HtmlPage(html, "utf-8"))
    return Extracted(page.text, page.title, page.author, page.published, page.page_type)


def by_trafilatura(html: bytes) -> Extracted:
    page = trafilatura.bare_extraction(html, with_metadata=True, include_comments=False)
    if page is None:
        return Extracted()
    return Extracted(*(value or "" for value in (page.text, page.title, page.author, page.date)))


EXTRACTORS = {"spinrag": by_spinrag, "trafilatura": by_trafilatura}


def run(extract: Callable[[bytes], Extracted], page: LabelledPage) -> Result:
    start = time.process_time()
    found = extract(page.html)
    seconds = time.process_time() - start
    return Result(page, found, wcxb.score(found.text, page.text), seconds)


def figures(results: Sequence[Result]) -> list[str]:
    scores = Score(*map(mean, zip(*(result.score for result in results), strict=True)))
    return [f"{scores.f1:.3f}", f"{scores.precision:.3f}", f"{scores.recall:.3f}"]


def share_right(results: Sequence[Result], field: str) -> str:
    pairs = [(getattr(one.found, field), getattr(one.page, field)) for one in results]
    right = [words_of(found) == words_of(label) for found, label in pairs if label]
    return f"{mean(right):.0%}" if any(right) else ""


def overview(results: dict[str, list[Result]]) -> str:
    fields = ("title", "published", "author", "type")
    rows = []
    for name, found in results.items():
        for part, chosen in (
            ("all", found),
            ("training", [one for one in found if not one.page.is_held_out]),
            ("held out", [one for one in found if one.page.is_held_out]),
        ):
            if chosen:
                shares = [share_right(chosen, field) for field in fields]
                cost = f"{mean(one.seconds for one in chosen) * 1000:.1f}"
                rows.append([f"{name}, {part}", str(len(chosen)), *figures(chosen), *shares, cost])
    header = ["", "Pages", "F1", "Precision", "Recall", "Title", "Date", "Author", "Type", "CPU ms"]
    return table(header, rows)


def by_type(results: dict[str, list[Result]]) -> str:
    rows = []
    for type in sorted({one.page.type for one in results["spinrag"]}):
        ours, *peers = ([one for one in all if one.page.type == type] for all in results.values())
        held_out = [one for one in ours if one.page.is_held_out]
        cells = [*figures(ours)[::2], *(figures(held_out)[::2] if held_out else ["", ""])]
        rows.append([type, str(len(ours)), *cells, *(figures(peer)[0] for peer in peers)])
    peers = [f"F1 of {name}" for name in list(results)[1:]]
    return table(["Type", "Pages", "F1", "Recall", "F1 held out", "Recall held out", *peers], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench extraction", description=__doc__)
    wcxb.add_arguments(parser)
    parser.add_argument("--alone", action="store_true", help="leave trafilatura out")
    arguments = parser.parse_args()
    pages = wcxb.load(arguments.data, arguments.pages)
    extractors = {"spinrag": by_spinrag} if arguments.alone else EXTRACTORS
    results: dict[str, list[Result]] = {name: [] for name in extractors}
    for extract in extractors.values():
        extract(pages[0].html)  # so that loading its modules is not counted
    gc.freeze()  # nor the collector's walks over the test data
    for start in range(0, len(pages), 100):
        for name, extract in extractors.items():
            results[name] += [run(extract, page) for page in pages[start : start + 100]]
    start = time.process_time()
    for page in pages:
        read_html(page.html, "utf-8")
    with_links = (time.process_time() - start) / len(pages) * 1000
    print(overview(results), by_type(results), sep="\n\n")
    print(f"\nWith its links, as in a crawl, a page takes spinrag {with_links:.1f} ms. {machine()}")
