"""Which store the tests use: `pytest --store postgresql` runs them on that instead of SQLite."""

from collections.abc import Callable, Iterator
from itertools import count

import pytest

from tests.support import services
from tests.support.cli import skip_or_fail


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--store", choices=["sqlite", "postgresql"], default="sqlite")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    if config.getoption("store") == "postgresql":  # the rest would only run a second time
        items[:] = [
            item
            for item in items
            if "new_database" in item.fixturenames and not item.get_closest_marker("sqlite")
        ]


def require_service(program: str) -> None:
    if not services.find(program):
        skip_or_fail(f"{program} is not installed")


@pytest.fixture(scope="session")
def postgresql() -> Iterator[services.PostgreSQL]:
    require_service("initdb")
    with services.postgresql("fsync=off", "autovacuum=off") as server:
        yield server


@pytest.fixture(scope="session")
def new_schema(postgresql: services.PostgreSQL) -> Callable[[], str]:
    numbers = count(1)
    return lambda: f"{postgresql.url}?schema=test_{next(numbers)}"


@pytest.fixture(scope="session")
def new_database(request: pytest.FixtureRequest) -> Callable[[], str]:
    """Return a function that gives the `database` of a new collection. On SQLite that is ""."""
    on_postgresql = request.config.getoption("store") == "postgresql"
    return request.getfixturevalue("new_schema") if on_postgresql else str
