"""Upgrading a PostgreSQL store to the current format. `store/db/migrations/` lists the steps."""

from psycopg import errors

from spinrag.model.errors import SpinragError
from spinrag.store.db import migrations, schema
from spinrag.store.db.database import FORMAT, check_format
from spinrag.store.db.postgres.connection import Postgres

# ALTER TABLE waits for everyone who is reading the table, and new readers queue up behind it.
LOCK_MILLISECONDS = 60_000

_RIGHTS = """
    SELECT pg_is_in_recovery(), current_setting('transaction_read_only') = 'on',
           current_user::text, pg_get_userbyid(relowner)::text, pg_has_role(relowner, 'USAGE'),
           has_schema_privilege(relnamespace, 'CREATE')
    FROM pg_class WHERE oid = 'urls'::regclass"""
_OWNER = "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'urls'::regclass"
_GRANTS = """
    SELECT privilege_type, iif(grantee = 0, 'PUBLIC', grantee::regrole::text)
    FROM pg_class, aclexplode(relacl) WHERE oid = 'urls'::regclass"""


def migrate(db: Postgres, name: str) -> None:
    """Upgrade the store if it has an older format, all or nothing."""
    if (version := db.stored_format()) == FORMAT:
        return
    _check_writable(db, name, version)
    with db.transaction():
        check_format(version := db.stored_format(), name)
        if version == FORMAT:
            return
        if not db.locks.exclude_crawls_in_transaction():
            raise migrations.crawl_running_error(name, version)
        migrations.announce(name, version)
        try:
            _run_scripts(db, version)
        except SpinragError as error:
            if isinstance(error.__context__, errors.LockNotAvailable | errors.DeadlockDetected):
                raise migrations.locked_error(name, version) from None
            raise
        db.run("UPDATE spinrag SET format = ?", FORMAT)


def _check_writable(db: Postgres, name: str, version: int) -> None:
    """Raise SpinragError if this connection may not alter the tables and add new ones."""
    [(is_standby, is_read_only, role, owner, is_owner, may_create)] = db.rows(_RIGHTS)
    if is_standby:
        cause = "this server is a read-only standby"
        remedy = "Run `spinrag status` once on the primary server, and the standby will follow"
    elif not is_owner:
        cause = f"the role {role} may not alter its tables"
        remedy = f"Run `spinrag status` on it once as their owner, the role {owner}"
    elif is_read_only:
        cause = "this connection is read-only"
        remedy = "Run `spinrag status` on it once with default_transaction_read_only turned off"
    elif not may_create:
        cause = f"the role {role} may not create tables in its schema"
        remedy = f"Grant {role} the CREATE privilege on the schema, then run this command again"
    else:
        return
    raise migrations.read_only_error(name, version, cause=cause, remedy=remedy)


def _run_scripts(db: Postgres, version: int) -> None:
    db.run(f"SET LOCAL lock_timeout = {LOCK_MILLISECONDS}")
    # Our connections turn these plans off, but a migration reads whole tables and needs them.
    for plan in ("seqscan", "hashjoin", "mergejoin"):
        db.run(f"SET LOCAL enable_{plan} = on")
    old_tables = db.table_names()
    for statement in migrations.statements_from(version):
        db.run(statement)
    if version == 1:  # a migration script cannot hold the bodies of functions
        db.session.execute(schema.script("postgres", "log_numbering.sql"))
    for table in sorted(db.table_names() - old_tables):
        _copy_privileges(db, table)


def _copy_privileges(db: Postgres, table: str) -> None:
    """Give a new table the owner and the grants of `urls`, so that no role loses its access."""
    db.session.execute(f"ALTER TABLE {table} OWNER TO {db.value(_OWNER)}")
    for privilege, role in db.rows(_GRANTS):
        db.session.execute(f"GRANT {privilege} ON {table} TO {role}")
