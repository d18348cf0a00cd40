"""A folder that other accounts can reach, and processes that run as those accounts."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from spinrag.store.location import CollectionLocation
from tests.store.accounts import Account


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def folder(usual_umask):
    with TemporaryDirectory() as scratch:  # another account cannot get into pytest's own
        Path(scratch).chmod(0o755)
        yield CollectionLocation(Path(scratch, "collection"))


@pytest.fixture
def become(folder):
    """`become(uid, *groups)` is a process of that account, which works on `folder`."""
    accounts = []

    def start(*ids):
        accounts.append(Account(folder.path, *ids))
        return accounts[-1]

    yield start
    for account in accounts:
        account.close()
