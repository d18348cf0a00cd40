"""Fixtures for the tests of the released samples."""

from contextlib import closing

import pytest
from filelock import FileLock

from tests.released.sample import site
from tests.support.servers.http import PATIENCE_SECONDS


@pytest.fixture
def sample_port(tmp_path_factory):
    """The sites of the samples have a fixed port, so the tests that serve them take turns."""
    lock = tmp_path_factory.getbasetemp().parent / "sample-site.lock"
    with FileLock(lock, timeout=2 * PATIENCE_SECONDS):
        yield


@pytest.fixture
def sample_site(sample_port):
    """The site that the samples were crawled from."""
    with closing(site()) as web:
        yield web


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request):
    """Runs a test on both stores. `either_database()` gives the `database` for a new collection."""
    return request.getfixturevalue("new_schema") if request.param == "postgresql" else str
