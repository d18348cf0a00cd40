"""The sample collection `shop`, which has what format 2 added to the store.

Released samples were crawled from these sites, and their tests go on with them. So keep the pages,
the addresses, the extension and the destinations as they are.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import spinrag
from tests.support.servers.http import Reply, Site, page

ADDRESS, BRANCH_ADDRESS, PORT = "127.0.0.80", "127.0.0.81", 7745
SHOP, BRANCH = f"http://{ADDRESS}:{PORT}/", f"http://{BRANCH_ADDRESS}:{PORT}/"
CURSOR_FILE = "cursor.txt"  # in the collection's folder; it has the cursor from before the recrawl

# The command fails until $INBOX names a folder, and the webhook until it has a route.
DESTINATIONS = {
    "on_change": ["sh", "-c", '[ "$INBOX" ] && cat > "$INBOX/$SPINRAG_DELIVERY_ID"'],
    "webhook": SHOP + "hook",
}

GOODS = {
    "rope": "This rope is braided from dragline silk, and it holds the weight of a grown climber.",
    "net": "Our net is knotted by hand in the harbour, and no herring has ever slipped through it.",
    "scarf": "The golden scarf keeps its colour in the sun, and it is warmer than the best wool.",
    "thread": "Surgeons like this thread because it is thin, and a wound heals well around it.",
}
CARE = (
    "Wash the cloth in cold water with a little soap, and let it dry flat in the shade. Never wring"
    " it, and keep it away from moths. If it tears, send it back to us with the receipt, and we"
    " will mend it for you within a month."
)
MANUAL = (
    "Set the loom on a level floor before you begin. Wind the warp around the back beam, pass each"
    " end through a heddle, and tie it to the front. Then weave with an even hand."
)


class Brand(spinrag.Extension):
    """It edits one title, which the store must then keep when the page is read again."""

    def change_page(self, page: spinrag.EditablePage) -> spinrag.EditablePage:
        return replace(page, title="Herring net") if page.url == SHOP + "net" else page


def _product(name: str, price: int, *links: str) -> str:
    head = f"""<meta name="author" content="Ann Weaver">
        <meta property="article:published_time" content="2025-03-01">
        <script type="application/ld+json">{{"@type": "Product", "name": "{name}"}}</script>"""
    related = "".join(f'<a href="{link}">See the {link}</a>' for link in links)
    return f"""<!doctype html><html lang="en"><head><title>{name} | Silk shop</title>{head}</head>
        <body><main><h1>{name}</h1><p>{GOODS[name]}</p><p class="price">{price} euro</p>
        <p>{related}</p></main>
        <section id="comments"><p class="comment">My {name} arrived on a Tuesday.</p></section>
        <div class="sidebar">Ask for a free sample of {name}.</div></body></html>"""


def _shop_routes() -> dict[str, str | Reply]:
    entries = "".join(
        f'<article><h2><a href="/{name}">{name}</a></h2><p>{text}</p></article>'
        for name, text in GOODS.items()
    )
    links = "tag/silk care care-print manual/1.0/ manual/2.0/ nl/care offer basket attic".split()
    routes: dict[str, str | Reply] = {
        "/": page("Welcome to the silk shop.", *links, title="Silk shop"),
        "/tag/silk": f"<!doctype html><title>Silk</title><main><h1>Silk</h1>{entries}</main>",
        "/care": page(CARE, title="Care"),
        "/care-print": page(CARE, title="Care", head='<link rel="canonical" href="/care">'),
        "/nl/care": page("Was de stof in koud water, en laat het in de schaduw drogen."),
        "/offer": Reply(
            headers={"X-Robots-Tag": "unavailable_after: 2999-01-01"},
            body=page("Bobbins are half price."),
        ),
        "/basket": page("Your basket is empty."),
        "/attic": page("The attic holds a spindle."),
    }
    for version in ("1.0", "2.0"):
        routes[f"/manual/{version}/"] = page(f"Read this first in {version}.", "loom", "dye")
        routes[f"/manual/{version}/loom"] = page(f"{MANUAL} This is {version}.", title="Loom")
        routes[f"/manual/{version}/dye"] = page("Boil the indigo, and stir it.", title="Dye")
    return routes | {f"/{name}": _product(name, 3) for name in GOODS}


def _branch_routes() -> dict[str, str]:
    return {
        "/": page("Our branch is by the canal.", "hours", "staff", title="Branch"),
        "/hours": page("We open at nine and close at dusk."),
        "/staff": page("Arachne runs the counter."),
    }


@contextmanager
def sites() -> Iterator[tuple[Site, Site]]:
    """Serve the shop and its branch as they were before the recrawl."""
    with (
        closing(Site(_shop_routes(), address=ADDRESS, port=PORT)) as shop,
        closing(Site(_branch_routes(), address=BRANCH_ADDRESS, port=PORT)) as branch,
    ):
        yield shop, branch


def change_the_rope(shop: Site) -> None:
    """Give the rope another price, and a link to a new page."""
    shop.routes |= {"/rope": _product("rope", 4, "ladder"), "/ladder": page("A ladder of silk.")}


def fill(collection: spinrag.Collection) -> None:
    """Stream both sites, hide a page, and recrawl while the branch and the deliveries fail."""
    options = {"field": {"price": ".price"}, "no_index": "/basket", "boost": "/scarf=50"}
    with sites() as (shop, branch):
        list(
            collection.stream(SHOP, BRANCH, delay=0, archive=True, extensions=[Brand()], **options)
        )
        collection.crawl(exclude="/attic", extensions=[Brand()])
        (collection.path / CURSOR_FILE).write_text(next(collection.export()).cursor)
        change_the_rope(shop)
        branch.routes.clear()
        collection.recrawl(all=True, extensions=[Brand()], **DESTINATIONS)
