"""The public interface for extensions of one's own. See `docs/guides/extending.md`."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class EditablePage:
    """A page or a document that is about to be stored. `dataclasses.replace` makes a changed copy.

    An extension may change every attribute except `url`, `filetype` and `html`.
    """

    url: str
    filetype: str = "html"
    """This is a word such as "html" or "pdf"."""
    html: str = field(default="", repr=False)
    """This is the source of a web page. It is empty for other formats."""
    title: str = ""
    description: str = ""
    text: str = ""
    """This is the main content as plain text, with one line for each paragraph."""
    comments: str = ""
    """This is what readers have written under the text."""
    language: str = ""
    """This is a code such as "en", or empty."""
    author: str = ""
    published: str = ""
    """This is a date such as "2024-12-31", or empty."""
    fields: dict[str, list[str]] = field(default_factory=dict)
    """These are the values of each --field. An extension may add fields of its own."""


@dataclass(frozen=True, slots=True)
class Drop:
    """Return this from `change_page` to keep a page out of the collection."""

    reason: str
    """`spinrag why` shows this."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FetchedFile:
    """A whole file in a format that an extension reads."""

    url: str
    body: bytes = field(repr=False)
    media_type: str = ""
    charset: str = ""
    """This is the charset that the server named. It is empty if the server named none."""


@dataclass(frozen=True, slots=True)
class FileText:
    """Return this from `read_file` to say what a file contains."""

    text: str
    """This is plain text, with one line for each paragraph."""
    title: str = ""
    """Without a title, the first line of the text is used."""
    links: Sequence[str] = ()
    """These URLs may be relative to the file. They are followed like the links of a page."""


class Extension:
    """The base class of your own extensions. Override only the methods that you need.

    A worker calls them one at a time, and does nothing else meanwhile. An exception, or a result
    of the wrong type, fails that one page, and `spinrag why` shows the cause.
    """

    name: str = ""
    """The collection remembers this name, and reports show it. The default is the class name."""
    version: str = ""
    """When this changes, the next run fetches the stored pages again and applies the new code."""
    file_extensions: Sequence[str] = ()
    """`read_file` gets the files whose names end in one of these, such as ".srt"."""
    media_types: Sequence[str] = ()
    """It also gets those that are served as one of these, such as "application/x-subrip"."""

    def refuse_url(self, url: str) -> str | None:
        """Return the reason why a URL must not be fetched, or None to allow it.

        The scope, robots.txt and the address guard still apply to a URL that is allowed. This
        may be called several times for one URL.
        """
        return None

    def url_priority(self, url: str) -> float:
        """Return a number from -100 to 100. The URLs of a host with higher numbers go first.

        This may be called several times for one URL.
        """
        return 0

    def change_page(self, page: EditablePage) -> EditablePage | Drop:
        """Return the page, a changed copy of it, or `Drop`. Its links are followed in any case."""
        return page

    def read_file(self, file: FetchedFile) -> FileText:
        """Return the text of a file that matches `file_extensions` or `media_types`."""
        raise NotImplementedError
