"""Whether a collection holds logged-in content, which is for its owner alone."""

from spinrag.store.database import Database

# Each of the three has a partial index, so the answer takes the same time at any size.
_HOLDS_PRIVATE_CONTENT = """
    SELECT EXISTS (SELECT 1 FROM seeds WHERE credentials != '')
        OR EXISTS (SELECT 1 FROM visits WHERE credentialed)
        OR EXISTS (SELECT 1 FROM captures WHERE credentialed)"""


def holds_private_content(db: Database) -> bool:
    """Return whether any seed has credentials, or any visit or capture was made with some.

    It is cheap enough to call for every web request.
    """
    return bool(db.value(_HOLDS_PRIVATE_CONTENT))
