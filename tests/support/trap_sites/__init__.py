"""Generated sites that are hard on a crawler, and a server for them.

`traps` never end, `lookalikes` seem not to but do, and `breakers` is made to break a parser.
Each has `SITES`, from a name to a function that builds that site afresh:

    site = traps.SITES["calendar-path"]()
    with serving(site) as server:
        crawl(server.seed, *site.options)
    assert server.log.fetched == site.pages
    assert server.log.wasted < 500
"""

from tests.support.trap_sites.server import Log, Server, serving
from tests.support.trap_sites.site import Reply, Request, Site, marker

__all__ = ["Log", "Reply", "Request", "Server", "Site", "marker", "serving"]
