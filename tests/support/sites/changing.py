"""A site of articles, each with a text of its own, for the tests of recrawling."""

from random import Random
from zlib import crc32

from tests.support.servers.http import Reply

_SYLLABLES = "ba de fi go ku la me ni po ru sa te vi wo zu".split()


def prose(seed, words=40):
    """Return words that no other seed gives."""
    random = Random(str(seed))
    return " ".join("".join(random.choices(_SYLLABLES, k=4)) for _ in range(words))


def article(name, *paragraphs, links=(), head=""):
    """Every article can be found by the word "silk". `paragraphs` are markup."""
    menu = "".join(f'<a href="{link}">{link}</a> ' for link in ("/", *links))
    body = "".join(f"<p>{text}</p>" for text in (f"silk {prose(name)}", *paragraphs))
    return f"<!doctype html><title>On {name}</title>{head}<nav>{menu}</nav><h1>{name}</h1>{body}"


def paths(count, folder="/"):
    return [f"{folder}p{number}" for number in range(count)]


def articles(count, *paragraphs, folder="/"):
    """Return the routes of a front page and of the articles that it links to."""
    routes = {path: article(path, *paragraphs) for path in paths(count, folder)}
    return routes | {folder: article(f"front {folder}", *paragraphs, links=list(routes))}


def tagged(text, **headers):
    """Return a route that honours If-None-Match."""
    tag = f'"{crc32(text.encode())}"'
    return lambda request: (
        Reply(304, headers)
        if request.headers.get("if-none-match") == tag
        else Reply(200, {"ETag": tag, **headers}, text)
    )
