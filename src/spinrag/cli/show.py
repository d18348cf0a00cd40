"""The `show` command prints what the collection holds about one page."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, echo, echo_json, echo_table
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import byte_size, count
from spinrag.model.url import is_web

if TYPE_CHECKING:
    from spinrag.report.page import PageLink, PageReport
    from spinrag.report.versions import Version

ROWS = 20


def show(
    url: Annotated[str, typer.Argument(help="A URL that the collection knows.")],
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="Words and links to list; --json has them all.")
    ] = ROWS,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Show a page's meta information, its versions, its words and its links, out and in.

    Examples:
      spinrag show https://example.org/docs/install.html
    """
    page = spinrag.Collection(collection).show(url)
    if json:
        echo_json(page)
        return
    _show_facts(page)
    _show_fields(page.fields, limit)
    if versions := page.versions[:limit]:
        echo(f"\n{count(len(page.versions), 'version')}:")
        echo_table(("fetched (UTC)", "size", "type", "copy"), map(_version_row, versions))
    if items := page.items[:limit]:
        echo(f"\n{count(len(page.items), 'item')}:")
        rows = (
            (i.type, "" if i.size is None else byte_size(i.size), i.date, i.name) for i in items
        )
        echo_table(("type", "size", "date", "name"), rows)
    if words := page.words[:limit]:
        echo(f"\n{count(page.word_count, 'word')}, {len(page.words):,} different:")
        echo_table(
            ("word", "count", "of page", "pages", "TF-IDF"),
            ((w.word, w.count, f"{w.frequency:7.2%}", w.pages, f"{w.tf_idf:.4f}") for w in words),
        )
    _show_links("out", page.links_out[:limit], len(page.links_out))
    _show_links("in", page.links_in[:limit], page.links_in_total)


def _show_facts(page: "PageReport") -> None:
    echo(Styled(page.title or page.url, "bold"))
    echo(Styled(page.url, "link"))
    facts = {
        "state": f"{page.state} ({page.reason})" if page.reason else page.state,
        "status": page.status if is_web(page.url) else None,
        "type": page.content_type,
        "size": page.size and byte_size(page.size),
        "language": page.language,
        "page type": page.page_type,
        "author": page.author,
        "published": page.published,
        "changed": page.date,
        "fetched": page.fetched_at,
        "PageRank": page.text and f"{page.pagerank:.2f}",
        "relevance": page.relevance is not None and f"{page.relevance:.2f}",
        **{f"meta {name}": content for name, content in page.meta.items()},
    }
    for name, value in facts.items():
        if value:
            echo(Styled(f"  {name}: ", "dim"), str(value))


def _show_fields(fields: Mapping[str, Sequence[str]], limit: int) -> None:
    for name, values in fields.items():
        label = Styled(f"  field {name}: ", "dim")
        for value in values[:limit]:
            echo(label, value)
        if len(values) > limit:
            echo(label, Styled(f"({len(values) - limit:,} more)", "dim"))
        elif not values:
            echo(label, Styled("(no match)", "dim"))


def _version_row(version: "Version") -> tuple[str, ...]:
    fetched = version.at[:19].replace("T", " ")
    storage = "archived" if version.archived else "stored"
    if version.truncated:
        storage += ", cut short"
    return fetched, byte_size(version.size), version.content_type, storage


def _show_links(direction: str, links: Sequence["PageLink"], total: int) -> None:
    echo(f"\n{count(total, 'link')} {direction}{':' if links else '.'}")
    for link in links:
        echo("  ", Styled(link.url, "link"), f'  "{link.text}"' if link.text else "")
    if 0 < len(links) < total:
        echo(Styled(f"  and {total - len(links):,} more", "dim"))
