"""What a search can be narrowed by. A tag reads as the operator that asks for it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from spinrag.model.document import Document
from spinrag.model.errors import UsageError
from spinrag.model.url import host_of, parse_url, site_of, split
from spinrag.store.catalog import Entry

PRIVATE = "private"
MAX_FOLDERS = 12

_FILETYPES = {"htm": "html", "xhtml": "html", "markdown": "md", "text": "txt"}


def tags_of(entry: Entry, page: Document) -> Iterator[str]:
    site, host = site_of(entry.url), host_of(entry.url)
    yield f"origin:{site}"  # one a page, to count by
    labels = host.split(".")
    domains = [".".join(labels[start:]) for start in range(len(labels))]
    yield from (f"site:{name}" for name in {site, *domains[: 1 if host[-1].isdigit() else None]})
    steps = [f"/{step}" for step in _path(entry.url).split("/")[1:]]
    for folder in accumulate(steps[:MAX_FOLDERS]):
        yield from (f"site:{name}{folder}" for name in {site, host})
    yield f"filetype:{page.filetype}"
    yield f"lang:{page.language}"
    if entry.credentialed:
        yield PRIVATE


def tag_for(operator: str, value: str) -> str:
    """The tag that `operator:value` asks for."""
    if operator == "site":
        with suppress(UsageError):
            url = parse_url(value.lstrip("*."))
            return f"site:{site_of(url)}{_path(url)}"
    value = value.lower().lstrip("*.")
    if operator == "lang":
        return f"lang:{value.replace('_', '-').partition('-')[0]}"
    return f"{operator}:{_FILETYPES.get(value, value)}"


def _path(url: str) -> str:
    return split(url)[1].partition("?")[0].rstrip("/*")
