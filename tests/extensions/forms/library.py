"""A small catalogue behind a form, for tests to vary."""

from collections.abc import Callable
from random import Random
from urllib.parse import parse_qsl

from tests.support.servers.http import Answer, Request, Site
from tests.support.trap_sites import prose

FORM = '<form action="/search"><input name="q"><button>Search</button></form>'


class Library:
    """Records of 15 words at /item/N. A search shows nine of them."""

    def __init__(self, records: int = 30, form: str = FORM) -> None:
        self.words = [Random(n).sample(prose.WORDS[: 3 * records], 15) for n in range(records)]
        self.form = form
        self.front = f"<title>Library</title>{form}<p>{' '.join(self.words[0][:5])}"
        self.show: Callable[[dict[str, str], list[int]], Answer] = self.listing

    def __call__(self, request: Request) -> Answer:
        path, _, query = request.path.partition("?")
        if request.path in ("/", "/shop/"):
            return self.front
        if path == "/search":
            values = dict(parse_qsl(query))
            terms = set(values.get("q", "?").split())
            return self.show(values, [n for n, own in enumerate(self.words) if terms <= set(own)])
        number = path.removeprefix("/item/")
        if number.isdecimal() and int(number) < len(self.words):
            return f"<title>Record</title>{self.form}<p>{self.text(int(number))}"
        return None

    def text(self, number: int) -> str:
        return " ".join(self.words[number])

    def listing(self, values: dict[str, str], found: list[int], more: str = "") -> str:
        links = "".join(f'<li><a href="/item/{n}">{self.words[n][0]}</a>' for n in found[:9])
        return f"<title>Results</title>{self.form}<ul>{links or 'Nothing found'}</ul>{more}"

    def urls(self, site: Site) -> set[str]:
        return {site / f"item/{n}" for n in range(len(self.words))}


def submissions(site: Site) -> list[dict[str, str]]:
    queries = (path.partition("?")[2] for path in site.paths if path.startswith("/search?"))
    return [dict(parse_qsl(query)) for query in queries]
