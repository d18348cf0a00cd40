"""What a crawl's summary says of pages that scripts make."""

from spinrag.extensions.render import queries
from spinrag.model.options import Options
from spinrag.model.text import count
from spinrag.model.visit import NEEDS_SCRIPTS, NOT_RENDERED
from spinrag.store.db.database import Database

SHARE = 0.2  # of a host's pages; many an ordinary site has a search page that is a shell
LISTED = 3


def notes(db: Database, options: Options) -> list[str]:
    if options.render or options.render_all:
        return [
            f"{count(found, 'page')} could be read only as served, such as {url}: "
            + detail.partition(NOT_RENDERED)[2].partition(";")[0]
            for found, _, _, url, detail in queries.marked(db, NOT_RENDERED)[:LISTED]
        ]
    return [
        f"Scripts seem to make the text of {count(found, 'page')}, such as {url};"
        " --render runs them"
        for found, pages, has_seed, url, _ in queries.marked(db, NEEDS_SCRIPTS)
        if has_seed or found >= SHARE * pages
    ][:LISTED]
