"""One site of responses made to break a parser, among ordinary pages that must still arrive.

Bodies are made piece by piece as they are sent, and the server ends the endless ones in time.
"""

import struct
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import chain, count, islice, repeat
from random import Random

from tests.support.trap_sites import prose
from tests.support.trap_sites.layout import Layout, bullets, link
from tests.support.trap_sites.site import TEXT, XML, Reply, Request, Site, redirect

BOMB_BLOCK_BYTES = 2**23
BOMB_BLOCKS = 384  # 3 GiB in all.
_ITEMS_PER_PIECE = 10_000
_OPENING = "<!doctype html><title>Appendix</title><body>"
_SITEMAP_OPENING = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'


def _pieces(*parts: str | Iterable[str]) -> Iterator[bytes]:
    for part in parts:
        items = iter([part] if isinstance(part, str) else part)
        while piece := "".join(islice(items, _ITEMS_PER_PIECE)):
            yield piece.encode()


def _html(*parts: str | Iterable[str]) -> Reply:
    return Reply(_pieces(_OPENING, *parts))


def _xml(*parts: str | Iterable[str], content_type: str = XML) -> Reply:
    return Reply(_pieces('<?xml version="1.0"?>', *parts), content_type=content_type)


def _characters() -> Iterator[str]:
    """Yield every character above Latin-1, three times over, in words of eight."""
    for _ in range(3):
        for point in chain(range(0x100, 0xD800), range(0xE000, 0x110000)):
            yield chr(point) if point % 8 else f" {chr(point)}"


def _entities(root: str) -> str:
    """Return a DTD in which `&e9;` stands for three billion characters."""
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    return f'<!DOCTYPE {root} [<!ENTITY e0 "lol">{levels}]>'


@cache
def _gzip_bomb() -> bytes:
    """A flushed block can be repeated, which saves packing gigabytes."""
    spaces = b" " * BOMB_BLOCK_BYTES
    packer = zlib.compressobj(9, wbits=-zlib.MAX_WBITS)
    block = packer.compress(spaces) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = 0
    for _ in range(BOMB_BLOCKS):
        checksum = zlib.crc32(spaces, checksum)
    header = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"  # RFC 1952
    trailer = struct.pack("<II", checksum, BOMB_BLOCK_BYTES * BOMB_BLOCKS % 2**32)
    return header + block * BOMB_BLOCKS + packer.flush() + trailer


@cache
def _brotli_bomb() -> bytes:
    import brotli  # Only this needs more than the standard library.

    packer = brotli.Compressor(quality=5)
    *first, block = (packer.process(b" " * BOMB_BLOCK_BYTES) + packer.flush() for _ in range(3))
    return b"".join([*first, block * (BOMB_BLOCKS - len(first)), packer.finish()])


def _later(make: Callable[[], bytes]) -> Iterator[bytes]:
    yield make()


_BREAKERS: dict[str, Callable[[Request], Reply]] = {
    "deep-nesting.html": lambda _: _html(repeat("<div>", 1_000_000), "The bottom."),
    "deep-formatting.html": lambda _: _html(f"<b id={n}><table><td><p>x" for n in range(200_000)),
    "many-attributes.html": lambda _: _html("<p", (f" a{n}=1" for n in range(1_000_000)), ">Text."),
    "huge-attribute.html": lambda _: _html('<p title="', repeat("silk " * 20, 200_000), '">Text.'),
    "many-characters.html": lambda _: _html(_characters()),
    "one-word.html": lambda _: _html(repeat("abcdefghij" * 10, 200_000)),
    "million-links.html": lambda _: _html(f"<a href=/x/{n}>x</a>" for n in range(1_000_000)),
    "long-link.html": lambda _: _html('<a href="/x/', repeat("long/" * 20, 50_000), '">More</a>'),
    "long-redirect.html": lambda _: redirect("/x/" + "long/" * 10_000),
    "gzip-bomb.html": lambda _: Reply(_later(_gzip_bomb), headers=[("Content-Encoding", "gzip")]),
    "brotli-bomb.html": lambda _: Reply(_later(_brotli_bomb), headers=[("Content-Encoding", "br")]),
    "endless-body.html": lambda _: _html(repeat(prose.sentence("endless") + "<br>")),
    "endless-word.html": lambda _: _html(repeat("abcdefghij" * 10)),
    "dripping-body.html": lambda _: Reply(chain(_pieces(_OPENING), repeat(b".")), pause_seconds=1),
    "huge-header.html": lambda _: Reply(_pieces(_OPENING), headers=[("X-Pad", "x" * 10_000_000)]),
    "endless-headers.html": lambda _: Reply((), headers=((f"X-{n}", "x" * 4000) for n in count())),
    "entities-feed.xml": lambda request: _xml(
        _entities("rss"),
        '<rss version="2.0"><channel><title>&e9;</title>',
        f"<item><link>{request.origin}/&e9;</link></item></channel></rss>",
        content_type="application/rss+xml",
    ),
    "entities-sitemap.xml": lambda request: _xml(
        _entities("urlset"),
        f"{_SITEMAP_OPENING}<url><loc>{request.origin}/&e9;</loc></url></urlset>",
    ),
    "endless-sitemap.xml": lambda request: _xml(
        _SITEMAP_OPENING, repeat(f"<url><loc>{request.origin}/about/</loc></url>")
    ),
    "bomb-sitemap.xml.gz": lambda _: Reply(_later(_gzip_bomb), content_type="application/gzip"),
}
NAMES = (*_BREAKERS, "robots.txt")


def breakers(names: Collection[str] = NAMES) -> Site:
    """Build the site, with all of `NAMES` or some. Each is served at `/NAME`."""
    layout = Layout("", {}, articles=0)
    entries = [layout.add_article(f"/articles/{word}") for word in prose.WORDS[:20]]
    entries += [link(f"/{name}", name) for name in names if name in _BREAKERS]
    Random("breakers").shuffle(entries)
    layout.add("/", "Welcome", bullets(entries))

    def robots(request: Request) -> Reply:
        sitemaps = (f"Sitemap: {request.origin}/{name}\n" for name in names if "sitemap" in name)
        rules = range(1_000_000 if "robots.txt" in names else 1)
        refusals = (f"Disallow: /private/{number}/*.bak\n" for number in rules)
        return Reply(_pieces(sitemaps, "User-agent: *\n", refusals), content_type=TEXT)

    def respond(request: Request) -> Reply:
        name = request.path.removeprefix("/")
        if name == "robots.txt":
            return robots(request)
        return _BREAKERS[name](request) if name in names else layout.respond(request)

    return Site(respond, frozenset(layout.pages))


SITES: dict[str, Callable[[], Site]] = {"breakers": breakers}
