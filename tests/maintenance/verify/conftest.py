import pytest

import spinrag
from tests.maintenance.verify import damage
from tests.support.servers.http import Site


@pytest.fixture
def site(serve, collection):
    """A site of a few pages, which `collection` has crawled and archived."""
    site = serve()
    damage.add_routes(site, pages=4)
    collection.crawl(site.url, delay=0, archive=True, exclude="left-out")
    site.requests.clear()
    return site


@pytest.fixture
def holdings(tmp_path):
    return lambda collection: damage.holdings(collection, tmp_path / "mirror")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A SQLite collection whose main tables fill several pages. Tests damage copies of it."""
    site = Site()
    damage.add_routes(site, pages=60)
    collection = spinrag.Collection(tmp_path_factory.mktemp("original") / "c", database="")
    damage.crawl_twice(collection, site)
    yield collection
    site.close()


@pytest.fixture(scope="module")
def whole(original):
    return damage.holdings(original, original.path.with_name("mirror"))
