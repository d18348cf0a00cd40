"""Measure how well spinrag ranks, beside plain BM25 on the text of the same crawl.

By default: finding a known page on five real sites. With --judged, a test collection such as
Cranfield is served as a site and crawled.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from statistics import mean

import bm25s
import Stemmer

import spinrag
from bench.harness import judgements, nginx, report, sites
from bench.harness.judgements import DEPTH, JudgedQuery
from bench.harness.sites import SITES, W1, Site
from tests.support import offline

Engine = Callable[[str], list[str]]
Measure = Callable[[JudgedQuery, Sequence[str]], float]


def crawled(served: Sequence[Site], scratch: Path) -> spinrag.Collection:
    collection = spinrag.Collection(scratch / "collection")
    with nginx.serving(served, scratch / "access.log"):
        collection.crawl([site.seed for site in served], delay=0, per_host=8)
    return collection


def ours(collection: spinrag.Collection) -> Engine:
    return lambda query: [hit.page for hit in collection.search(query, DEPTH).hits]


def plain_bm25(collection: spinrag.Collection) -> Engine:
    """Build the baseline: title and text as one field, with English stems and stop words."""
    pages, stemmer = list(collection.export()), Stemmer.Stemmer("english")

    def tokens(texts: list[str]) -> object:
        return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, show_progress=False)

    index = bm25s.BM25()
    index.index(tokens([f"{page.title}\n{page.text}" for page in pages]), show_progress=False)

    def search(query: str) -> list[str]:
        found, _ = index.retrieve(tokens([query]), k=min(DEPTH, len(pages)), show_progress=False)
        return [pages[number].url for number in found[0]]

    return search


def with_duplicates(
    collection: spinrag.Collection, queries: list[JudgedQuery]
) -> list[JudgedQuery]:
    """A page that was served under several URLs is indexed under one of them."""
    records = [record for record in collection.export(all=True) if record.digest]
    shown = {record.digest: record.url for record in records if record.state == "indexed"}
    twin = {record.url: shown[record.digest] for record in records}
    return [
        replace(judged, gains={twin.get(url, url): gain for url, gain in judged.gains.items()})
        for judged in queries
    ]


def compare(collection: spinrag.Collection, queries: list[JudgedQuery], measure: Measure) -> str:
    engines = {"spinrag": ours(collection), f"bm25s {version('bm25s')}": plain_bm25(collection)}
    queries = with_duplicates(collection, queries)
    scores = [[measure(q, engine(q.query)) for q in queries] for engine in engines.values()]
    rows = []
    for kind in dict.fromkeys([*(judged.kind for judged in queries), "all"]):
        numbers = [n for n, judged in enumerate(queries) if kind in (judged.kind, "all")]
        means = (mean(some[n] for n in numbers) for some in scores)
        rows.append([kind, str(len(numbers)), *(f"{figure:.3f}" for figure in means)])
    return report.table(["queries", "number", *engines], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench ranking", description=__doc__)
    workload = parser.add_mutually_exclusive_group()
    workload.add_argument(
        "--judged", type=Path, metavar="DIR", help="holds docs.jsonl, queries.jsonl and qrels.tsv"
    )
    workload.add_argument(
        "--queries", type=Path, default=judgements.KNOWN_PAGES, metavar="FILE", help="your own"
    )
    arguments = parser.parse_args()
    real = [] if arguments.judged else [SITES[name] for name in W1]
    sites.download(real)
    offline.enter()
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as name:
        scratch = Path(name)
        if arguments.judged:
            site, queries = judgements.collection_as_site(arguments.judged, scratch / "site")
            table = compare(crawled([site], scratch), queries, judgements.ndcg)
        else:
            queries = judgements.known_pages(arguments.queries)
            table = compare(crawled(real, scratch), queries, judgements.reciprocal_rank)
    print(f"{'nDCG' if arguments.judged else 'MRR'}@{DEPTH}\n\n{table}")
