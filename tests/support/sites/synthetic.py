"""A site of any size that takes no disk: each page follows from its number.

`python -m tests.support.sites.synthetic` serves it on 127.0.0.1, to go on with a collection that
`bench scale` has kept.

Pages form a binary tree, and have eight more links to earlier ones. So each gives a crawler the
same work, two new URLs and eight known ones, however far the crawl has come.
"""

import re
import threading
from itertools import accumulate, product
from random import Random

from tests.support.programs import run_main
from tests.support.servers.fast_http import FastServer, ReceivedRequest, reply
from tests.support.trap_sites import prose

VOCABULARY = 200_000  # Words, as often as Zipf's law has them.
DRAWN_WORDS = 2**20  # To pick from with equal chances, which is much faster than with weights.
TITLE_WORDS = slice(100, 20_100)  # By rank: neither the commonest words nor the rarest.
SECTIONS = 20
PARAGRAPHS, PARAGRAPH_WORDS = 4, 50
BACK_LINKS = 8
PAGES = 100_000_000

_COMMONEST = "the of and to in a is that for with as on by from at this are or an which".split()
_SYLLABLES = [a + b for a, b in product("bdfghklmnprstvw", ("a", "e", "i", "o", "u", "an", "er"))]
_NUMBER = re.compile(r"-(\d{1,12})\.html$")
_MODIFIED = "Last-Modified: Mon, 06 Jan 2025 09:00:00 GMT\r\n"


class SyntheticSite:
    """Generates the pages, with words whose frequencies follow Zipf's law."""

    def __init__(
        self, pages: int = PAGES, paragraphs: int = PARAGRAPHS, back_links: int = BACK_LINKS
    ) -> None:
        self.pages, self._paragraphs, self._back_links = pages, paragraphs, back_links
        random = Random(0)
        made_up = ("".join(random.choices(_SYLLABLES, k=3)) for _ in range(VOCABULARY))
        self.words = list(dict.fromkeys([*_COMMONEST, *prose.WORDS, *made_up]))
        """The commonest words come first."""
        weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self._drawn = random.choices(self.words, cum_weights=weights, k=DRAWN_WORDS)
        self._title_words = self.words[TITLE_WORDS]

    def title(self, number: int) -> str:
        words, mixed = self._title_words, (number + 1) * 0x9E3779B97F4A7C15 % 2**64
        size = len(words)
        return f"{words[mixed % size]} {words[(mixed >> 20) % size]} {words[(mixed >> 40) % size]}"

    def path(self, number: int) -> str:
        """As on a real site, the order of the URLs is not that in which they are found."""
        if not number:
            return "/"
        slug = self.title(number).replace(" ", "-")
        return f"/{prose.WORDS[number % SECTIONS]}/{slug}-{number}.html"

    def answer(self, request: ReceivedRequest, edition: int = 0) -> bytes:
        """Editions have the same URLs and links, and different text."""
        match = _NUMBER.search(request.path)
        number = int(match[1]) if match else 0
        if number >= self.pages or request.path != self.path(number):
            return reply(404, "<title>Not found</title>There is no such page.")
        tag = f'"{edition}-{number}"'
        validators = f"ETag: {tag}\r\n{_MODIFIED}"
        if tag.encode() in request.head:
            return reply(304, headers=validators)
        return reply(200, self._page(number, Random(edition * PAGES + number)), validators)

    def _page(self, number: int, random: Random) -> str:
        children = range(2 * number + 1, min(2 * number + 3, self.pages))
        # Squaring favours the first pages, so that some are much linked to.
        earlier = (int(number * random.random() ** 2) for _ in range(self._back_links))
        links = "".join(
            f'<li><a href="{self.path(other)}">{self.title(other)}</a>'
            for other in (*children, *earlier)
        )
        text = "".join(
            f"<p>{' '.join(random.choices(self._drawn, k=PARAGRAPH_WORDS)).capitalize()}."
            for _ in range(self._paragraphs)
        )
        title = self.title(number).capitalize()
        return (
            f'<!doctype html><html lang="en"><title>{title}</title>'
            f"<main><h1>{title}</h1>{text}<h2>See also</h2><ul>{links}</ul></main>"
        )


def main() -> None:
    with FastServer(SyntheticSite().answer).serving("127.0.0.1"):
        threading.Event().wait()


if __name__ == "__main__":
    run_main(main)
