"""Small sites that are crawled once and searched many times. See the `corpus` fixture."""

import random
from collections.abc import Mapping
from pathlib import Path

from spinrag.search.hits import Hit
from tests.support.cli import shared_collection
from tests.support.servers.http import Route, Site, page


def prose(seed: object, words: int = 30) -> str:
    """Return words that no query asks for, and that differ with `seed`."""
    chance = random.Random(str(seed))
    return " ".join("zq" + "".join(chance.choices("bcdfgkmpvx", k=5)) for _ in range(words))


def article(text: str, title: str = "", lang: str = "en", head: str = "") -> str:
    return page(text, title=title, head=head).replace("<html>", f"<html lang={lang}>", 1)


def link(href: str, text: str = "", rel: str = "") -> str:
    return f'<a href="{href}" rel="{rel}">{text}</a>'


class Corpus:
    """A collection whose pages go by their paths, without the first slash."""

    def __init__(self, folder: Path, database: str = "") -> None:
        self.collection = shared_collection(folder, database)
        self.database = database
        self.sites: list[Site] = []

    def add(self, pages: Mapping[str, Route], **options: object) -> Site:
        """Serve `pages` on a host of their own, under a home page that lists them, and crawl it."""
        number = len(self.sites) + 1
        routes = {f"/{name}": body for name, body in pages.items()}
        home = page(prose(number, 3), *routes)
        self.sites.append(site := Site({"/": home} | routes, address=f"127.0.0.{number}"))
        self.collection.crawl(site.url, delay=0, **options)
        return site

    def __call__(self, query: str, **options: bool) -> list[str]:
        """Return the names of the hits, the best first."""
        hits = self.collection.search(query, 1000, **options).hits
        return [hit.page.split("/", 3)[3] for hit in hits]

    def all(self, query: str, **options: bool) -> str:
        """Return the names of the hits in alphabetical order, with spaces between them."""
        return " ".join(sorted(self(query, **options)))

    def hit(self, query: str) -> Hit:
        return self.collection.search(query).hits[0]

    def marked(self, query: str) -> list[str]:
        hit = self.hit(query)
        return [hit.snippet[start:end] for start, end in hit.highlights]

    def url(self, name: str = "") -> str:
        return self.sites[0] / name

    def close(self) -> None:
        for site in self.sites:
            site.close()
