"""Large, dull or over-obliging sites that resemble traps, but end. A crawl must lose nothing."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from html import escape
from itertools import accumulate
from random import Random

from tests.support.trap_sites import prose
from tests.support.trap_sites.layout import Layout, bullets, link, links, pager, table
from tests.support.trap_sites.site import Reply, Request, Responder, Site

PRODUCTS_PER_LIST = 50
_PHOTO = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'


def _site(layout: Layout, respond: Responder | None = None) -> Site:
    return Site(respond or layout.respond, frozenset(layout.pages))


def chain(length: int = 1000) -> Site:
    """Build a chain of pages that only next and previous links connect."""
    layout = Layout("", {"/serial/1": "Serial"})
    for number in range(1, length + 1):
        path = f"/serial/{number}"
        layout.add(
            path, f"Part {number}", prose.paragraphs(path, 1) + pager("/serial/", number, length)
        )
    return _site(layout)


def _diary(periods: dict[str, str], gaps: list[int]) -> Site:
    """Each period, a path and a title, links only to its neighbours. The last is the way in.

    The first has an entry, and `gaps` are the numbers of empty periods before each further one.
    """
    paths = list(periods)
    written = set(accumulate((gap + 1 for gap in gaps), initial=0))
    layout = Layout("", {paths[-1]: "Diary"})
    empty = {}
    for index, (path, title) in enumerate(periods.items()):
        neighbours = ((index - 1, "Earlier"), (index + 1, "Later"))
        turn = links((paths[n], text) for n, text in neighbours if 0 <= n < len(paths))
        if index in written:
            layout.add(path, title, prose.paragraphs(path, 1) + turn)
        else:
            empty[path] = layout.render(title, f"<p>There are no entries.</p>{turn}")
    return _site(layout, lambda r: empty.get(r.path) or layout.respond(r))


def diary_days() -> Site:
    """Build a diary of three years by day, with gaps of up to 120 days."""
    random = Random("days")
    gaps = []
    for long_gap in (30, 120, 14, 90, 60, 120, 45):
        gaps += [*random.choices((0, 0, 0, 1, 2, 6), k=40), long_gap]
    days = (date(2019, 1, 1) + timedelta(n) for n in range(sum(gaps) + len(gaps) + 1))
    periods = {f"/diary/{day:%Y/%m/%d}/": f"{day:%A} {day.day} {day:%B %Y}" for day in days}
    return _diary(periods, gaps)


def diary_months() -> Site:
    """Build a diary of decades by month, with gaps of up to three years."""
    random = Random("months")
    gaps = []
    for long_gap in (6, 36, 12, 24, 9):
        gaps += [*random.choices((0, 0, 0, 1, 2), k=25), long_gap]
    months = (date(1998 + n // 12, n % 12 + 1, 1) for n in range(sum(gaps) + len(gaps) + 1))
    periods = {f"/diary/{month:%Y/%m}/": f"{month:%B %Y}" for month in months}
    return _diary(periods, gaps)


def products(size: int = 100_000) -> Site:
    """Build terse product pages behind paginated lists. Each is made when it is requested."""
    layout = Layout("", {"/catalogue?page=1": "Catalogue"})
    numbers = range(1, size + 1)
    items = {f"/product/{number}": number for number in numbers}
    starts = enumerate(range(0, size, PRODUCTS_PER_LIST), start=1)
    lists = {f"/catalogue?page={page}": (page, start) for page, start in starts}

    def respond(request: Request) -> Reply:
        if number := items.get(request.path):
            text = f"<p>Product {number}, price {(number * 7919 % 9900 + 100) / 100:.2f}</p>"
            return layout.render(f"Product {number}", text, page=request.path)
        if request.target in lists:
            page, start = lists[request.target]
            shown = numbers[start : start + PRODUCTS_PER_LIST]
            content = bullets(link(f"/product/{n}", f"Product {n}") for n in shown)
            content += pager("/catalogue?page=", page, len(lists))
            return layout.render(f"Catalogue, page {page}", content, page=request.target)
        return layout.respond(request)

    return Site(respond, frozenset([*layout.pages, *items, *lists]))


def _gallery(layout: Layout) -> Site:
    def respond(request: Request) -> Reply:
        if request.path.startswith("/images/"):
            return Reply(_PHOTO, content_type="image/svg+xml")
        return layout.respond(request)

    return _site(layout, respond)


def gallery_chain(size: int = 800) -> Site:
    """Build photo pages without captions, each of which links to the next."""
    layout = Layout("", {"/photo?id=1": "Photos"})
    for number in range(1, size + 1):
        content = f'<img src="/images/{number}.svg" alt="">' + pager("/photo?id=", number, size)
        layout.add(f"/photo?id={number}", f"Photo {number} of {size}", content)
    return _gallery(layout)


def gallery_albums(albums: int = 25, size: int = 40) -> Site:
    """Build albums of photo pages without captions."""
    layout = Layout("", {"/albums/": "Albums"})
    random = Random("albums")
    shots = accumulate(random.randint(1, 9) for _ in range(albums * size))  # Some were deleted.

    def photo(album: str) -> str:
        name = f"IMG_{next(shots):04}"
        content = f'<img src="/images/{name}.svg" alt="">{link(album, "Back to the album")}'
        return layout.add(f"{album}{name}.html", name, content)

    def album(number: int) -> str:
        path = f"/albums/{number}/"
        return layout.add(path, f"Album {number}", bullets(photo(path) for _ in range(size)))

    layout.add("/albums/", "Albums", bullets(map(album, range(1, albums + 1))))
    return _gallery(layout)


def wiki(size: int = 1000) -> Site:
    """Build a wiki that links to missing pages, and answers 200 to any path."""

    def path(number: int) -> str:
        return "/wiki/" + prose.title(f"wiki {number}").replace(" ", "_")

    def name(path: str) -> str:
        return path.removeprefix("/wiki/").replace("_", " ")

    layout = Layout("", {path(0): "Wiki"})
    random = Random("wiki")
    for number in range(size):
        below = range(2 * number + 1, min(2 * number + 3, size))  # These reach every page.
        red = random.choices(range(size, 2 * size), k=random.randint(0, 2))
        related = map(path, [*below, *random.choices(range(size), k=2), *red])
        content = prose.paragraphs(path(number)) + bullets(link(p, name(p)) for p in related)
        layout.add(path(number), name(path(number)), content)

    def respond(request: Request) -> Reply:
        title = name(request.path)
        offer = f"<p>There is no such page yet. Be the first to write about {escape(title)}.</p>"
        return layout.find(request) or layout.render(title, offer)

    return _site(layout, respond)


def shop(size: int = 1000) -> Site:
    """Build a shop that ignores slugs, and answers an unknown path with random products."""
    layout = Layout("", {"/range/1": "Shop"})
    random = Random("shop")
    numbers = random.sample(range(10_000, 100_000), size + size // 20)
    paths = {number: f"/item/{number}/{prose.slug(str(number))}" for number in numbers}
    stocked = numbers[:size]  # The rest are sold out and gone, but still linked to.

    def teasers(chosen: list[int]) -> str:
        return bullets(
            f"{link(paths[n], prose.title(str(n)))} {prose.sentence(paths[n])}" for n in chosen
        )

    for number in stocked:
        related = "<h2>Others also bought</h2>" + teasers(random.sample(numbers, 3))
        layout.add(
            paths[number], prose.title(str(number)), prose.paragraphs(paths[number]) + related
        )
    starts = range(0, size, 20)
    for page, start in enumerate(starts, start=1):
        content = teasers(stocked[start : start + 20]) + pager("/range/", page, len(starts))
        layout.add(f"/range/{page}", f"Our range, page {page}", content)

    def respond(request: Request) -> Reply:
        item = re.match(r"/item/(\d{1,18})", request.path)
        if page := layout.pages.get(paths.get(int(item[1]), "") if item else request.path):
            return page
        suggestions = teasers(Random(request.target).sample(stocked, min(size, 6)))
        return layout.render("We could not find that", f"<p>You may like:</p>{suggestions}")

    return _site(layout, respond)


def tables(size: int = 600) -> Site:
    """Build tables of numbers, each of which links to the next."""
    layout = Layout("", {"/readings/1": "River levels"})
    random = Random("tables")
    for number in range(1, size + 1):
        rows = [
            (f"{hour:02}:00", f"{random.uniform(0, 4):.2f}", random.randint(100, 9000))
            for hour in range(24)
        ]
        content = table(("Time", "Level", "Flow"), rows) + pager("/readings/", number, size)
        layout.add(f"/readings/{number}", f"Readings, sheet {number}", content)
    return _site(layout)


SITES: dict[str, Callable[[], Site]] = {
    build.__name__.replace("_", "-"): build
    for build in (
        *(chain, diary_days, diary_months, products),
        *(gallery_chain, gallery_albums, wiki, shop, tables),
    )
}
