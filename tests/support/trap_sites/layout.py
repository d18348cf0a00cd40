"""The ordinary part of every site: navigation, a footer, and some pages of news."""

from collections.abc import Iterable
from html import escape

from tests.support.trap_sites import prose
from tests.support.trap_sites.site import XML, Reply, Request, marker

_TEMPLATE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title} | Millbrook Society</title></head>
<body><header><p>Millbrook Society: local history and nature since 1952</p>
<nav>{navigation}</nav></header>
<main><h1>{title}</h1>
{content}
</main>
<footer><p>Millbrook Society, 4 Weir Lane. Open Tuesday to Saturday, from ten until five.
We are a registered charity, run by volunteers. All rights reserved.</p></footer>
</body></html>"""


class Layout:
    """A small site at `root`, whose navigation also leads to the given sections.

    It has `articles` + 4 real pages to begin with. Paths given to it include the root.
    """

    def __init__(self, root: str, sections: dict[str, str], *, articles: int = 12) -> None:
        ordinary = {f"{root}/{name}/": name.capitalize() for name in ("news", "about", "contact")}
        menu = {f"{root}/": "Home", **ordinary, **sections}
        self._navigation = links(menu.items())
        self.pages: dict[str, Reply] = {}
        for path, title in {f"{root}/": "Welcome", **ordinary}.items():
            self.add(path, title, prose.paragraphs(path))
        news = (f"{root}/news/{prose.slug(f'{root} news {n}')}" for n in range(articles))
        self.add(f"{root}/news/", "News", bullets(map(self.add_article, news)))

    def render(self, title: str, content: str, *, page: str | None = None) -> Reply:
        """Wrap content in the template. A real page, named by `page`, gains its marker."""
        if page is not None:
            content += f"\n<p>{marker(page)}</p>"
        html = _TEMPLATE.format(title=escape(title), navigation=self._navigation, content=content)
        return Reply(html.encode(), page=page)

    def add(self, path: str, title: str, content: str) -> str:
        """Add a real page, and return a link to it."""
        self.pages[path] = self.render(title, content, page=path)
        return link(path, title)

    def add_article(self, path: str, extra: str = "") -> str:
        return self.add(path, prose.title(path), prose.paragraphs(path) + extra)

    def find(self, request: Request) -> Reply | None:
        """Return an added page. As on most servers, an unexpected query changes nothing."""
        return self.pages.get(request.target) or self.pages.get(request.path)

    def respond(self, request: Request) -> Reply:
        return self.find(request) or Reply(
            self.render("Not found", "<p>There is no such page.</p>").body, status=404
        )


def link(href: str, text: object) -> str:
    return f'<a href="{escape(href)}">{escape(str(text))}</a>'


def links(targets: Iterable[tuple[str, object]]) -> str:
    return " ".join(link(href, text) for href, text in targets)


def bullets(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{item}</li>\n" for item in items) + "</ul>"


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>\n" for row in (head, *body)) + "</table>"


def pager(prefix: str, number: int, last: int | None = None) -> str:
    """Return links to the neighbours in a series of numbered pages that starts at 1."""
    before = [(f"{prefix}{number - 1}", "Previous")] if number > 1 else []
    after = [(f"{prefix}{number + 1}", "Next")] if number != last else []
    return f"<p>{links(before + after)}</p>"


def sitemap(urls: Iterable[str], *, index: bool = False) -> Reply:
    outer, inner = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    entries = "".join(f"<{inner}><loc>{escape(url)}</loc></{inner}>\n" for url in urls)
    xml = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<{outer} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</{outer}>'
    )
    return Reply(xml.encode(), content_type=XML)
