"""A collection of an older format that may only be read is left as it is."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import spinrag
from spinrag.store.db.database import FORMAT
from spinrag.store.db.postgres.dsn import Dsn
from tests.released.sample import HOME
from tests.released.stores import load
from tests.support import services
from tests.support.stores import require_service

# Root may write anything, so it becomes the user nobody. It imports first, since nobody may not
# be allowed to read the folder that Python is installed in.
STATUS_AS_ANOTHER_USER = """
import os, pwd, sys
import spinrag, spinrag.report.status
collection = spinrag.Collection(sys.argv[1], database="")
if os.geteuid() == 0:
    nobody = pwd.getpwnam("nobody")
    os.setgroups([])
    os.setgid(nobody.pw_gid)
    os.setuid(nobody.pw_uid)
try:
    collection.status()
except spinrag.SpinragError as error:
    sys.exit(str(error))
"""


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("kind", "name"), [("folder", "."), ("file", "store.sqlite"), ("file", "crawl.lock")]
)
def test_a_user_who_may_not_write_is_told_the_cause_and_the_remedy(kind, name):
    with TemporaryDirectory() as scratch:  # another user cannot get into pytest's own
        old = load(1, Path(scratch))
        for path in (Path(scratch), old.path, *old.path.iterdir()):
            path.chmod(0o777)
        (old.path / name).chmod(0o755 if os.geteuid() == 0 else 0o555)
        before = files_of(old.path)
        command = [sys.executable, "-c", STATUS_AS_ANOTHER_USER, old.path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 1
        [message] = done.stderr.splitlines()
        assert f"must be upgraded from format 1 to format {FORMAT}" in message
        assert f"may not write to the {kind} {old.path / name}." in message
        assert "Run `spinrag status` on it once as a user who may" in message
        assert files_of(old.path) == before


@pytest.fixture
def old(new_schema, tmp_path):
    return load(1, tmp_path, new_schema())


def add_role(store, purpose, privileges):
    """Return the name of a new role with `privileges` on all tables, and its `database`."""
    schema = Dsn.parse(store.database).schema
    role = f"{schema}_{purpose}"
    store.sql(
        f"""CREATE ROLE {role} LOGIN PASSWORD '{services.PASSWORD}';
            GRANT USAGE ON SCHEMA {schema} TO {role};
            GRANT {privileges} ON ALL TABLES IN SCHEMA {schema} TO {role}"""
    )
    return role, store.database.replace("//spider:", f"//{role}:")


def hand_over(store, role):
    store.sql(";".join(f"ALTER TABLE {table} OWNER TO {role}" for table in store.rows()))


def assert_refused(store, database, message):
    before = store.state()
    with pytest.raises(spinrag.SpinragError, match=message) as refusal:
        spinrag.Collection(store.path, database=database).status()
    assert services.PASSWORD not in str(refusal.value)
    assert store.state() == before


@pytest.mark.parametrize("privileges", ["SELECT", "ALL"])
def test_a_role_that_does_not_own_the_tables_is_told_which_role_does(old, privileges):
    role, database = add_role(old, "user", privileges)
    assert_refused(old, database, f"role {role} may not alter its tables.* the role spider")


def test_an_owner_that_may_not_create_tables_is_told_which_privilege_it_needs(old):
    role, database = add_role(old, "owner", "ALL")
    hand_over(old, role)
    assert_refused(old, database, f"may not create tables.* Grant {role} the CREATE privilege")


def test_a_read_only_connection_is_told_which_setting_to_change(old):
    database = f"{old.database}&options=-cdefault_transaction_read_only%3Don"
    assert_refused(old, database, "connection is read-only.* default_transaction_read_only")


@pytest.mark.slow
def test_a_standby_is_told_to_upgrade_the_primary(tmp_path):
    require_service("initdb")
    with services.postgresql("fsync=off") as server:
        old = load(1, tmp_path, server.url)
        server.stop(signal.SIGINT)
        (server.folder / "data" / "standby.signal").touch()
        server.start()
        assert_refused(old, old.database, "read-only standby.* on the primary server")


@pytest.mark.parametrize("upgraded_by", ["owner", "superuser"])
def test_every_role_keeps_its_access_after_the_upgrade(old, upgraded_by):
    owner, as_owner = add_role(old, "owner", "ALL")
    hand_over(old, owner)
    old.sql(f"GRANT CREATE ON SCHEMA {Dsn.parse(old.database).schema} TO {owner}")
    reader, as_reader = add_role(old, "reader", "SELECT")
    database = as_owner if upgraded_by == "owner" else old.database
    spinrag.Collection(old.path, database=database).status()
    assert old.sql(
        f"""SELECT DISTINCT tableowner, has_table_privilege('{reader}', tablename, 'SELECT'),
                            has_table_privilege('{reader}', tablename, 'INSERT')
            FROM pg_tables WHERE schemaname = current_schema()"""
    ) == [(owner, True, False)]
    assert spinrag.Collection(old.path, database=as_reader).search("dragline").hits


def test_backlinks_are_read_from_an_old_collection_without_upgrading_it(sample_site, tmp_path):
    old = load(1, tmp_path / "old")
    before = files_of(old.path)
    new = spinrag.Collection(tmp_path / "new", database="")
    new.crawl(HOME + "later/0", delay=0, backlinks=old.path)
    assert [hit.url for hit in new.search('"all about spiders"').hits] == [HOME]
    assert files_of(old.path) == before
    assert old.format() == 1
