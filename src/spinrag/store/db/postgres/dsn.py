"""Parsing the URL that says where in PostgreSQL a collection is."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from spinrag.model.errors import UsageError

DEFAULT_SCHEMA = "spinrag"

_URL = re.compile(
    r"""(?P<scheme>postgres(?:ql)?://)
        (?:(?P<user>[^:@/?\s]*)(?::(?P<password>[^@/\s]*))?@)?
        (?P<hosts>(?:\[[\w:%.]+\]|[^:@/?\s,\[]*)(?::\d+)?(?:,[^@/?\s]+)?)
        (?P<database>/[^@?\s]*)?(?:\?(?P<query>\S*))?""",
    re.VERBOSE,
)
_SCHEMA = re.compile(r"(?!pg_)[a-z_][a-z0-9_]{0,62}")


def is_dsn(text: str) -> bool:
    return text.strip().lower().startswith(("postgresql:", "postgres:"))


@dataclass(frozen=True, slots=True)
class Dsn:
    """The server, the database and the schema of a collection."""

    display_url: str
    """The URL to show in messages, which has no password."""
    schema: str
    url: str = field(repr=False)
    """The URL to give to libpq."""
    passwords: tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Dsn":
        """Parse a URL. No error message repeats it, since the password could be anywhere in it."""
        if not (parts := _URL.fullmatch(text.strip())):
            raise UsageError(
                "--database wants a URL such as postgresql://user:password@host:5432/name. In the"
                " password, write @ as %40, / as %2F and a space as %20"
            )
        pairs = [pair.partition("=") for pair in (parts["query"] or "").split("&") if pair]
        if not all(equals for _, equals, _ in pairs):
            raise UsageError("--database wants NAME=VALUE after the ?. In a value, write & as %26")
        schema = {key: value for key, _, value in pairs}.get("schema", DEFAULT_SCHEMA)
        if not _SCHEMA.fullmatch(schema):
            raise UsageError("--database wants a schema of lower-case letters, digits and _")
        secrets = [parts["password"], *(value for key, _, value in pairs if "password" in key)]
        query = "&".join("".join(pair) for pair in pairs if pair[0] != "schema")
        user = f"{parts['user']}@" if parts["user"] else ""
        shown = parts["scheme"] + user + parts["hosts"] + (parts["database"] or "")
        start = parts.string[: parts.start("query") - 1] if parts["query"] else parts.string
        return cls(
            shown if schema == DEFAULT_SCHEMA else f"{shown}?schema={schema}",
            schema,
            f"{start}?{query}" if query else start,
            tuple(form for secret in secrets if secret for form in (secret, unquote(secret))),
        )

    def redact(self, message: str) -> str:
        """Hide the passwords in a message. libpq quotes the parts of a URL that it cannot read."""
        for password in self.passwords:
            if password not in self.display_url:  # or its absence would give it away
                message = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", message)
        return message
