"""--database behind PgBouncer."""

from contextlib import ExitStack

import psycopg
import pytest

import spinrag
from tests.support import services
from tests.support.servers.http import page
from tests.support.stores import require_service

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("pooler")]

SIZES = (1, 2, 3)
POOLS = {"session": "pool_mode=session"} | {
    f"{mode}_{size}": f"pool_mode={mode} pool_size={size}"
    for mode in ("transaction", "statement")
    for size in SIZES
}
STATE = """SELECT current_setting('search_path'), current_setting('enable_seqscan'),
                  (SELECT count(*) FROM pg_locks
                   WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""


@pytest.fixture(scope="module", params=[0, 1], ids=["last in first out", "round robin"])
def pooler(request, postgresql):
    require_service("pgbouncer")
    with services.pgbouncer(postgresql, POOLS, f"server_round_robin = {request.param}") as url:
        yield url


def states_of_pool(url, size):
    """Return the state of each server connection. Afterwards they are all open and idle."""
    with ExitStack() as held:
        clients = [
            held.enter_context(psycopg.connect(url, autocommit="statement" in url))
            for _ in range(size)
        ]
        return [client.execute(STATE).fetchone() for client in clients]


@pytest.mark.parametrize("pool", [name for name in POOLS if name != "session"])
def test_a_pool_that_shares_sessions_is_refused_and_left_as_it_was(
    pooler, postgresql, pool, tmp_path, dead_url
):
    url, size = pooler + pool, int(pool[-1])
    before = states_of_pool(url, size)
    collection = spinrag.Collection(tmp_path / "pooled", database=f"{url}?schema=refused")
    for command in (collection.status, lambda: collection.crawl(dead_url)):
        with pytest.raises(spinrag.SpinragError, match="pool_mode=session"):
            command()
    assert states_of_pool(url, size) == before == [('"$user", public', "on", 0)] * size
    with psycopg.connect(postgresql.url) as db:
        assert not db.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'refused'").fetchall()
    assert not collection.path.exists()


def test_two_collections_work_through_a_pool_in_session_mode(pooler, new_schema, serve, tmp_path):
    collections = {}
    for word in ("silk", "dew"):
        database = f"{pooler}session?{new_schema().partition('?')[2]}"
        collections[word] = spinrag.Collection(tmp_path / word, database=database)
        site = serve({"/": page(word, "/a"), "/a": page("secret")})
        collections[word].crawl(site.url, delay=0)
        collections[word].forget(site / "a")
    for word, collection in collections.items():
        totals = {other: collection.search(other).total for other in ("silk", "dew", "secret")}
        assert totals == {"silk": 0, "dew": 0, "secret": 0} | {word: 1}
