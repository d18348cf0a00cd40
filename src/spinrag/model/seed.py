"""A start URL, with the reach that it came with."""

from dataclasses import dataclass

from spinrag.model.options import Options


@dataclass(frozen=True, slots=True)
class Seed:
    id: int
    url: str
    options: Options
    """Only the options that belong to a seed mean anything here."""
    roots: tuple[str, ...]
    """The URLs that its scope is drawn around: itself, and where it redirected or climbed to."""
    private: bool = True
    """Whether the hosts of its later roots may have private addresses, as its own host may."""
    credentials: tuple[str, ...] = ()
    """The names of the options that it needs to log in. Never their values."""
    login: int = 0
    """The same for all seeds that were given one set of credentials."""
    is_http_guessed: bool = False
    """Whether its URL starts with http:// although the user never wrote that."""
