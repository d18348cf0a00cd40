"""The key under which CDXJ sorts a URL."""

from spinrag.model.url import split


def key_of(url: str) -> str:
    """As replay tools make it: `org,example)/a?b=1` for https://www.example.org/A?b=1."""
    origin, target = split(url.lower())
    host = origin.partition("//")[2].removeprefix("www.")
    name, colon, port = host.rpartition(":") if not host.endswith("]") else ("", "", host)
    name, port = (name, colon + port) if colon else (port, "")
    return f"{','.join(reversed(name.split('.')))}{port}){target}"
