"""The record of a seed."""

from dataclasses import dataclass

from spinrag.model.options import Options


@dataclass(frozen=True, slots=True)
class Seed:
    """A start URL, with the options and the scope that apply to the links found from it."""

    id: int
    url: str
    options: Options
    """Only the options that belong to a seed mean anything here."""
    roots: tuple[str, ...]
    """Its scope is drawn around these URLs: itself, its redirect targets and parent folders."""
    private: bool = True
    """If true, the hosts of its later roots may have private addresses, as its own host may."""
    credentials: tuple[str, ...] = ()
    """These are the names of the options that it needs to log in, and never their values."""
    login: int = 0
    """All seeds that were given one set of credentials have the same number here."""
    is_http_guessed: bool = False
    """It is true if the URL starts with http:// although the user never wrote that."""
