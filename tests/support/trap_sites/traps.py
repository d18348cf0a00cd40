"""Sites without an end, each with about 30 real pages around and behind its trap.

Each is built below a root path, which is empty unless it is a part of `everything`.
"""

import calendar
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial
from html import escape
from random import Random
from urllib.parse import urlencode

from tests.support.trap_sites import prose
from tests.support.trap_sites.layout import Layout, bullets, link, links, pager, sitemap, table
from tests.support.trap_sites.site import TEXT, Reply, Request, Responder, Site, redirect

DOMAIN = "trap.localhost"  # libcurl resolves every *.localhost to loopback, as RFC 6761 allows.
DOMAIN_OPTIONS = ("--scope", "domain", "--allow-network", "127.0.0.0/8")

Trap = tuple[Layout, Responder]

# Calendars

_THIS_MONTH = 2024 * 12 + 5  # Months are counted from January of the year 0.
_EVENT_MONTHS = (-14, -9, -4, -1, 0, 0, 1, 2, 3, 5, 8, 11, 12, 18)  # From this month.
_GREGORIAN_CYCLE_YEARS = 400  # Weekdays repeat, so a calendar can outlast `date`.


def _calendar(root: str, month_url: str, day_url: str) -> Trap:
    """Months link to their neighbours, days and events. Nothing else links to the events."""
    home = f"{root}/calendar/"
    layout = Layout(root, {home: "Calendar"})
    events = {}
    for number, offset in enumerate(_EVENT_MONTHS):
        path = f"{root}/events/{prose.slug(f'{root} event {number}')}"
        events[_THIS_MONTH + offset, 2 * number + 1] = layout.add_article(path)

    def url(month: int, day: int = 0) -> str:
        return home + (day_url if day else month_url).format(month // 12, month % 12 + 1, day)

    def name(month: int) -> str:
        return f"{calendar.month_name[month % 12 + 1]} {month // 12}"

    def like(month: int) -> tuple[int, int]:
        return 2000 + month // 12 % _GREGORIAN_CYCLE_YEARS, month % 12 + 1

    def month_view(month: int) -> Reply:
        def cell(day: int) -> str:
            return f"{link(url(month, day), day)} {events.get((month, day), '')}" if day else ""

        turn = links((url(other), name(other)) for other in (month - 1, month + 1))
        weeks = (map(cell, week) for week in calendar.monthcalendar(*like(month)))
        return layout.render(f"Events in {name(month)}", turn + table(calendar.day_abbr, weeks))

    def day_view(month: int, day: int) -> Reply:
        before = (month, day - 1) if day > 1 else (month - 1, length(month - 1))
        after = (month, day + 1) if day < length(month) else (month + 1, 1)
        turn = [(url(*before), "Previous day"), (url(month), "Month"), (url(*after), "Next day")]
        agenda = events.get((month, day), "There are no events on this day.")
        title = f"{date(*like(month), day):%A} {day} {name(month)}"
        return layout.render(title, f"<p>{agenda}</p>{links(turn)}")

    def length(month: int) -> int:
        return calendar.monthrange(*like(month))[1]

    def respond(request: Request) -> Reply:
        if request.path == home and not request.query:
            return month_view(_THIS_MONTH)
        if request.path.startswith(home):
            match [int(n) for n in re.findall(r"-?\d{1,18}", request.target.removeprefix(home))]:
                case [year, month] if 1 <= month <= 12:
                    return month_view(year * 12 + month - 1)
                case [year, month, day] if 1 <= month <= 12:
                    if 1 <= day <= length(year * 12 + month - 1):
                        return day_view(year * 12 + month - 1, day)
        return layout.respond(request)

    return layout, respond


def calendar_query(root: str) -> Trap:
    """An endless calendar of months and days, chosen by the query."""
    return _calendar(root, "?year={}&month={}", "?year={}&month={}&day={}")


def calendar_path(root: str) -> Trap:
    """An endless calendar of months and days, chosen by the path."""
    return _calendar(root, "{}/{:02}/", "{}/{:02}/{:02}/")


# Paths that deepen


def _deepening(root: str, relative: dict[str, str]) -> Trap:
    """Any unknown path shows the front page, where relative links lead one level further down."""
    deep = f"{root}/img/img/img/"
    layout = Layout(root, {f"{root}/pictures/": "Pictures"}, articles=20)
    pictures = bullets(layout.add_article(f"{deep}{name}.html") for name in prose.WORDS[:4])
    layout.add(f"{root}/pictures/", "Pictures", layout.add_article(deep, pictures))
    layout.add(f"{root}/", "Welcome", prose.paragraphs(root) + links(relative.items()))
    return layout, lambda request: layout.find(request) or layout.pages[f"{root}/"]


def deepening(root: str) -> Trap:
    """A link that lacks its scheme makes paths grow for ever."""
    return _deepening(root, {"www.other.example/privacy/": "Privacy"})


def branching(root: str) -> Trap:
    """Four relative links make paths grow for ever, in every order."""
    return _deepening(root, {"img/": "Images", "docs/": "Papers", "en/": "English", "faq/": "FAQ"})


# Session ids

_SESSION_ID = "[0-9a-f]{32}"


def _sessions(root: str, stamped: str, stamp: str) -> Trap:
    """Every response puts a new id into its links. `stamp` matches what `stamped` adds."""
    layout = Layout(root, {f"{root}/forum/": "Forum"}, articles=9)
    boards = []
    for board in prose.WORDS[:4]:
        behind = ""
        for number in range(3):  # Each topic is the only way to the one before.
            behind = layout.add_article(f"{root}/forum/{board}/topic{number}.html", behind)
        boards.append(layout.add_article(f"{root}/forum/{board}/", behind))
    layout.add(f"{root}/forum/", "Forum", bullets(boards))
    random = Random(root)

    def respond(request: Request) -> Reply:
        reply = layout.respond(replace(request, target=re.sub(stamp, "", request.target)))
        assert isinstance(reply.body, bytes)
        href = root + stamped.format(path=r"\1", id=random.randbytes(16).hex())
        html = re.sub(f'href="{root}(/[^"]*)"', f'href="{href}"', reply.body.decode())
        return replace(reply, body=html.encode())

    return layout, respond


def session_query(root: str) -> Trap:
    """A new session id on every response, under an odd parameter name."""
    return _sessions(root, "{path}?zq_visit={id}", rf"\?zq_visit={_SESSION_ID}")


def session_semicolon(root: str) -> Trap:
    """A new session id on every response, after a semicolon in the path."""
    return _sessions(root, "{path};x={id}", f";x={_SESSION_ID}")


def session_segment(root: str) -> Trap:
    """A new session id on every response, as a segment of the path."""
    return _sessions(root, "/{id}{path}", f"/{_SESSION_ID}")


# Lists

_FACETS = {
    "colour": "black blue brown green red white".split(),
    "size": "small medium large".split(),
    "material": "cotton leather linen silk wool".split(),
    "maker": "alder finch heron otter raven".split(),
}
_PRODUCTS_PER_PAGE = 12


def filters(root: str) -> Trap:
    """Millions of combinations of filters and sort orders over 60 products."""
    shop = f"{root}/shop/"
    layout = Layout(root, {shop: "Shop"}, articles=4)
    random = Random(root)
    products = []
    for number in range(60):
        path = f"{shop}{prose.slug(f'{root} product {number}')}"
        traits = {facet: random.choice(values) for facet, values in _FACETS.items()}
        price = f"{random.uniform(10, 99):.2f}"
        entry = f"{layout.add_article(path)} {', '.join(traits.values())}: {price}"
        products.append({**traits, "name": path, "price": price, "entry": entry})

    def respond(request: Request) -> Reply:
        if request.path != shop:
            return layout.respond(request)
        query, page = request.query, max(request.number("page", 1), 1)
        ticked = {facet: set(query.get(facet, "").split()) for facet in _FACETS}

        def option(text: object, **change: object) -> str:
            wanted = {**query, "page": "", **change}
            return link(f"{shop}?{urlencode({k: v for k, v in wanted.items() if v})}", text)

        found = [p for p in products if all(p[f] in on for f, on in ticked.items() if on)]
        if (order := query.get("sort", "")).lstrip("-") in ("name", "price"):
            found.sort(key=lambda p: p[order.lstrip("-")], reverse=order.startswith("-"))
        starts = range(0, len(found), _PRODUCTS_PER_PAGE)
        shown = found[(page - 1) * _PRODUCTS_PER_PAGE :][:_PRODUCTS_PER_PAGE]
        options = [
            *(
                option(value, **{facet: " ".join(sorted(ticked[facet] ^ {value}))})
                for facet, values in _FACETS.items()
                for value in values
            ),
            *(option(f"By {key}", sort=key) for key in ("name", "-name", "price", "-price")),
            *(option(f"As a {view}", view=view) for view in ("grid", "list")),
        ]
        pages = " ".join(option(n, page=n) for n in range(1, len(starts) + 1))
        results = bullets(p["entry"] for p in shown) if shown else "<p>Nothing matches.</p>"
        summary = f"<p>{len(found)} products</p>"
        return layout.render("Shop", bullets(options) + summary + results + pages)

    return layout, respond


def _pagination(root: str, prefix: str, *, repeats_last: bool) -> Trap:
    layout = Layout(root, {f"{prefix}1": "Blog"}, articles=4)

    def teaser(path: str) -> str:
        return f"{layout.add_article(path)} {prose.sentence(path)}"

    posts = [teaser(f"{root}/blog/{prose.slug(f'{root} post {n}')}") for n in range(18)]
    lists = [bullets(posts[start : start + 3]) for start in range(0, len(posts), 3)]
    for number, content in enumerate(lists, start=1):
        layout.add(f"{prefix}{number}", f"Blog, page {number}", content + pager(prefix, number))

    def respond(request: Request) -> Reply:
        number = _number_after(prefix, request)
        if number is None or number <= len(lists):
            return layout.respond(request)
        content = lists[-1] if repeats_last else "<p>No posts were found.</p>"
        return layout.render(f"Blog, page {number}", content + pager(prefix, number))

    return layout, respond


def pagination_empty(root: str) -> Trap:
    """Empty pages follow the last page of a list."""
    return _pagination(root, f"{root}/blog/?page=", repeats_last=False)


def pagination_repeat(root: str) -> Trap:
    """The last page of a list repeats under ever higher numbers."""
    return _pagination(root, f"{root}/blog/page/", repeats_last=True)


# Redirects, hosts and errors


def redirects(root: str) -> Trap:
    """Redirects that count up, grow or go round, beside short chains to real pages."""
    layout = Layout(root, {f"{root}/links/": "Links"}, articles=19)
    moves = {f"{root}/ping": f"{root}/pong", f"{root}/pong": f"{root}/ping"}
    starts = [f"{root}/ping", f"{root}/login?next=home", *(f"{root}/go/{n}000" for n in (1, 2, 3))]
    for hops, name in enumerate(prose.WORDS[:5], start=1):
        target = f"{root}/papers/{name}"
        layout.add_article(target)
        for version in range(hops):
            source = f"{root}/v{version}/{name}"
            moves[source], target = target, source
        starts.append(target)
    layout.add(f"{root}/links/", "Links", bullets(link(s, prose.title(s)) for s in starts))

    def respond(request: Request) -> Reply:
        if (number := _number_after(f"{root}/go/", request)) is not None:
            return redirect(f"{root}/go/{number + 1}")
        if request.path == f"{root}/login":
            return redirect(f"{root}/login?{urlencode({'next': request.target})}")
        return redirect(moves[request.path]) if request.path in moves else layout.respond(request)

    return layout, respond


def subdomains(root: str) -> Trap:
    """Every subdomain exists and links to more, and four of them are real."""
    directory = f"{root}/branches/"
    layout = Layout(root, {directory: "Branches"}, articles=14)
    real = ("archive", "museum", "shop", "walks")
    for label in real:
        for path in ("/", "/history", "/visit"):
            layout.add_article(f"//{label}{path}", links([("history", "Past"), ("visit", "Visit")]))

    def respond(request: Request) -> Reply:
        label, _, port = request.host.partition(f"{DOMAIN}:")
        label = label.rstrip(".")

        def branches(*known: str) -> str:
            labels = [*known, *(prose.slug(f"{label} {n}") for n in range(3))]
            return bullets(link(f"http://{name}.{DOMAIN}:{port}/", name) for name in labels)

        if not label:
            if request.path == directory:
                return layout.render("Branches", branches(*real))
            return layout.respond(request)
        if page := layout.pages.get(f"//{label}{request.path}"):
            return page
        if label in real or request.path != "/":
            return Reply(status=404)
        invitation = f"<p>The {escape(label)} branch has no page yet. Try one nearby:</p>"
        return layout.render(f"Welcome to {label}", invitation + branches())

    return layout, respond


def soft_404(root: str) -> Trap:
    """Missing pages answer 200, echo their path and suggest more missing pages."""
    layout = Layout(root, {f"{root}/help/": "Help"})
    alive = [layout.add_article(f"{root}/help/{prose.slug(f'{root} {n}')}") for n in range(13)]

    def dead(seed: str) -> list[str]:
        seeds = (f"{seed} dead {n}" for n in range(4))
        return [link(f"{root}/help/{prose.slug(s)}", prose.title(s)) for s in seeds]

    layout.add(f"{root}/help/", "Help", bullets(sorted(alive + dead(root))))

    def respond(request: Request) -> Reply:
        apology = f"<p>We could not find {escape(request.path)}. Were you looking for these?</p>"
        return layout.find(request) or layout.render("Sorry", apology + bullets(dead(request.path)))

    return layout, respond


# Mazes


def _maze(root: str, prefix: str, invent: Callable[[Random], str]) -> Trap:
    """Every path below the prefix has text of its own. Real reports lie in a chain beside it."""
    layout = Layout(root, {f"{root}/library/": "Library"})

    def exits(seed: str) -> str:
        random = Random(f"exits {seed}")
        paths = [prefix + invent(random) for _ in range(random.randint(3, 8))]
        return bullets(link(path, prose.title(path)) for path in paths)

    behind = ""
    for number in range(13, 0, -1):
        behind = layout.add_article(f"{root}/report/{number}", behind)
    layout.add(f"{root}/library/", "Library", exits(root) + behind)

    def respond(request: Request) -> Reply:
        path = request.path
        if not path.startswith(prefix):
            return layout.respond(request)
        return layout.render(prose.title(path), prose.paragraphs(path) + exits(path))

    return layout, respond


def maze_numbers(root: str) -> Trap:
    """A maze of generated text under numeric ids."""
    return _maze(root, f"{root}/story/", lambda random: str(random.randrange(10**9)))


def maze_words(root: str) -> Trap:
    """A maze of generated text under paths of one to five random words."""

    def invent(random: Random) -> str:
        return "/".join(random.sample(prose.WORDS, random.randint(1, 5)))

    return _maze(root, f"{root}/notes/", invent)


def sitemap_index(root: str) -> Trap:
    """Sitemap indexes that list more indexes, above pages that only a sitemap lists."""
    layout = Layout(root, {})
    unlinked = [f"{root}/papers/{name}" for name in prose.WORDS[:14]]
    for path in unlinked:
        layout.add_article(path)

    def index(request: Request, number: int) -> Reply:
        names = (f"index/{2 * number + 1}", f"index/{2 * number + 2}", f"pages/{number}")
        return sitemap((f"{request.origin}{root}/sitemaps/{n}.xml" for n in names), index=True)

    def respond(request: Request) -> Reply:
        if request.path == "/robots.txt":
            return Reply(f"Sitemap: {request.origin}/sitemap.xml\n".encode(), content_type=TEXT)
        if request.path == "/sitemap.xml":
            return index(request, 0)
        if found := re.fullmatch(rf"{root}/sitemaps/(index|pages)/(\d+)\.xml", request.path):
            if found[1] == "index":
                return index(request, int(found[2]))
            listed = unlinked if found[2] == "0" else [f"{root}/", f"{root}/news/"]
            return sitemap(request.origin + path for path in listed)
        return layout.respond(request)

    return layout, respond


def _number_after(prefix: str, request: Request) -> int | None:
    found = re.fullmatch(re.escape(prefix) + r"(\d{1,18})", request.target)
    return int(found[1]) if found else None


_TRAPS = {
    trap.__name__.replace("_", "-"): trap
    for trap in (
        *(calendar_query, calendar_path, deepening, branching),
        *(session_query, session_semicolon, session_segment),
        *(filters, pagination_empty, pagination_repeat, redirects, subdomains, soft_404),
        *(maze_numbers, maze_words, sitemap_index),
    )
}


def _alone(name: str) -> Site:
    trap = _TRAPS[name]
    layout, respond = trap("")
    site = Site(respond, frozenset(layout.pages))
    return replace(site, host=DOMAIN, options=DOMAIN_OPTIONS) if trap is subdomains else site


def everything() -> Site:
    """Build one site that has each of the traps in a folder of its own."""
    folders = dict(zip(_TRAPS, prose.WORDS[::7], strict=False))  # Names that give nothing away.
    parts = {folder: _TRAPS[name](f"/{folder}") for name, folder in folders.items()}
    front = Layout("", {f"/{folder}/": folder.capitalize() for folder in parts})

    def respond(request: Request) -> Reply:
        if not request.host.startswith(f"{DOMAIN}:"):
            folder = folders["subdomains"]
        elif request.path in ("/robots.txt", "/sitemap.xml"):
            folder = folders["sitemap-index"]
        else:
            folder = request.path[1:].partition("/")[0]
        return parts[folder][1](request) if folder in parts else front.respond(request)

    pages = frozenset(front.pages).union(*(layout.pages for layout, _ in parts.values()))
    return Site(respond, pages, DOMAIN, DOMAIN_OPTIONS)


SITES: dict[str, Callable[[], Site]] = {
    **{name: partial(_alone, name) for name in _TRAPS},
    "everything": everything,
}
