"""The options of a crawl.

Each is declared once, here. Its flag, its TOML key, its Python argument and its line in the
reference follow from the declaration.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from enum import Enum, auto
from typing import Any, TypeVar

from spinrag.model import option_values
from spinrag.model.document import Selection
from spinrag.model.errors import UsageError
from spinrag.model.extensions.named import NamedExtension
from spinrag.model.text import byte_size, without_logins

T = TypeVar("T")

CREDENTIALS = ("user", "bearer", "header", "cookies")
MAX_WORKERS = 256
PAGE_BYTES = 32_000_000
FILE_BYTES = 10_000_000_000


class Kept(Enum):
    """Where the collection remembers an option."""

    WITH_SEED = auto()
    WITH_COLLECTION = auto()
    UNTIL_NEW_SEEDS = auto()  # a bare `crawl` repeats it; a command with seeds starts without
    NEVER = auto()  # a secret, a waiver of safety, or what only the start of the run needs


@dataclass(frozen=True, slots=True)
class Declaration:
    """How one option is read, shown in the help, and remembered."""

    read: Callable[[object], object]
    metavar: str
    help: str
    group: str
    kept: Kept
    default: object

    @property
    def repeats(self) -> bool:
        return isinstance(self.default, tuple)

    @property
    def shown_default(self) -> str:
        if self.read is option_values.size and self.default:
            return byte_size(option_values.size(self.default))
        if isinstance(self.default, float):
            days, rest = divmod(self.default, 86400)
            return f"{self.default:g} s" if rest else f"{days:g} d"
        return str(self.default)


def _group(group: str, kept: Kept) -> Callable[[T, Callable[[object], object], str, str], T]:
    """Return the function that declares an option of this group, remembered in this way."""

    def declare(default: T, read: Callable[[object], object], metavar: str, help: str) -> T:
        declaration = Declaration(read, metavar, help, group, kept, default)
        return field(
            default=default, repr=kept is not Kept.NEVER, metadata={"declaration": declaration}
        )

    return declare


_scope: Any = _group("Scope", Kept.WITH_SEED)
_run_limit: Any = _group("Limits", Kept.UNTIL_NEW_SEEDS)
_limit: Any = _group("Limits", Kept.WITH_COLLECTION)
_politeness: Any = _group("Politeness", Kept.WITH_COLLECTION)
_seed_politeness: Any = _group("Politeness", Kept.WITH_SEED)
_content: Any = _group("Content", Kept.WITH_COLLECTION)
_extensions: Any = _group("Extensions", Kept.WITH_COLLECTION)
_storage: Any = _group("Storage", Kept.WITH_COLLECTION)
_discovery: Any = _group("Discovery", Kept.WITH_COLLECTION)
_seed_discovery: Any = _group("Discovery", Kept.WITH_SEED)
_start: Any = _group("Discovery", Kept.NEVER)
_access: Any = _group("Access", Kept.WITH_COLLECTION)
_secret: Any = _group("Access", Kept.NEVER)


@dataclass(frozen=True, slots=True)
class Options:
    """The value of every option. Each field gives its default, reader, metavar and help."""

    scope: str = _scope(
        "prefix",
        option_values.choice("prefix", "host", "domain", "any"),
        "SCOPE",
        "How far to go: prefix (the seed's folder and below), host, domain or any.",
    )
    include: tuple[str, ...] = _scope(
        (), option_values.regex, "REGEX", "Follow only the URLs in scope that match."
    )
    exclude: tuple[str, ...] = _scope(
        (), option_values.regex, "REGEX", "Follow no URL that matches."
    )
    max_depth: int | None = _scope(
        None,
        option_values.whole_number(0),
        "N",
        "Stay within N links of a seed, which is 0. Sitemaps are then left unread.",
    )
    names_only: bool = _scope(
        False,
        option_values.switch,
        "",
        "On FTP and Gopher, index names and titles and read no file.",
    )

    ascend: bool = _seed_discovery(
        False,
        option_values.switch,
        "",
        "Also try every folder above each URL. Widens the scope to the host.",
    )
    backlinks: tuple[str, ...] = _start(
        (),
        option_values.file,
        "SOURCE",
        "Also fetch the pages that link to the seeds, from a collection, WARC or access log.",
    )
    topic: str | None = _discovery(
        None,
        option_values.line,
        "WORDS",
        "Fetch pages about this topic first, and skip off-topic links.",
    )
    like: tuple[str, ...] = _discovery(
        (), option_values.url, "URL", "As --topic, with this page as an example of the topic."
    )
    forms: bool = _discovery(
        False,
        option_values.switch,
        "",
        "Fill in search forms, to find the pages that only they lead to.",
    )
    max_submissions: int = _seed_discovery(
        2_000,
        option_values.whole_number(1),
        "N",
        "The maximum number of requests to one form, including further result pages.",
    )
    render: bool = _discovery(
        False, option_values.switch, "", "Run the scripts of pages that need it, in Chromium."
    )
    render_all: bool = _discovery(False, option_values.switch, "", "Run the scripts of every page.")

    max_pages: int | None = _run_limit(
        None, option_values.whole_number(1), "N", "End this run after N pages."
    )
    max_time: float | None = _run_limit(
        None, option_values.time_limit, "TIME", "End this run after this long: 90, 10m, 2h."
    )
    max_size: int | None = _limit(
        None,
        option_values.size,
        "SIZE",
        "Read or copy nothing larger, compressed or decompressed. Default:"
        f" {byte_size(PAGE_BYTES)}, and"
        f" {byte_size(FILE_BYTES)} for the copy of a file that declares its size.",
    )
    timeout: float = _limit(
        30.0,
        option_values.time_limit,
        "TIME",
        "Time for one fetch. A body that keeps arriving at 50 kB/s gets up to four times this.",
    )
    workers: int | None = _limit(
        None,
        option_values.whole_number(1, MAX_WORKERS),
        "N",
        "Share the hosts among N processes. Default: one, and up to one per core when it is busy.",
    )
    survey: bool = _limit(
        False,
        option_values.switch,
        "",
        "Count servers: a few pages per host, new hosts first. Implies --scope any; needs a limit.",
    )
    allow_trap: tuple[str, ...] = _limit(
        (),
        option_values.line,
        "PATTERN",
        "Crawl a pattern anyway that `status` names as a trap or as low-yield, or `all` of them.",
    )

    delay: float = _politeness(
        0.25,
        option_values.seconds,
        "SECONDS",
        "The minimum time between the starts of requests to one host.",
    )
    per_host: int = _politeness(
        2,
        option_values.whole_number(1),
        "N",
        "The maximum number of concurrent requests to one host.",
    )
    user_agent: str | None = _politeness(None, option_values.line, "TEXT", "Send this User-Agent.")
    contact: str | None = _politeness(
        None,
        option_values.line,
        "URL-OR-MAIL",
        "Tell site owners, in the User-Agent, how to reach you.",
    )
    robot_name: str = _politeness(
        "spinrag",
        option_values.token,
        "NAME",
        "The user-agent token to look for in robots.txt and robots tags.",
    )
    ignore_robots: bool = _seed_politeness(
        False,
        option_values.switch,
        "",
        "For your own sites: ignore robots.txt, noindex and nofollow on the seeds' hosts.",
    )

    content_selector: tuple[str, ...] = _content(
        (),
        option_values.line,
        "CSS",
        "Index only the text of the matching elements, on pages that have any.",
    )
    drop_selector: tuple[str, ...] = _content(
        (),
        option_values.line,
        "CSS",
        "Do not index the text of the matching elements. Their links are followed.",
    )
    field: tuple[str, ...] = _content(
        (),
        option_values.named_selector,
        "NAME=CSS",
        "Export and watch the text of the matching elements, or with CSS::attr(href) an attribute.",
    )
    no_index: tuple[str, ...] = _content(
        (),
        option_values.written_regex,
        "REGEX",
        "Follow the links of the pages whose URLs match, but do not index those pages.",
    )
    boost: tuple[str, ...] = _content(
        (),
        option_values.boost,
        "REGEX=FACTOR",
        "Multiply the score of the pages whose URLs match: 2 raises them, and 0.5 lowers them.",
    )

    extension: tuple[NamedExtension, ...] = _extensions(
        (),
        NamedExtension.read,
        "NAME",
        "Use this installed extension, which may refuse URLs, change pages or read a format.",
    )

    links_only: bool = _storage(
        False,
        option_values.switch,
        "",
        "Map URLs and links, and leave the text to `spinrag index`.",
    )
    archive: bool = _storage(
        False,
        option_values.switch,
        "",
        "Keep exact copies as WARC, with images, styles and linked files.",
    )
    archive_to: str | None = _storage(
        None,
        option_values.bucket,
        "s3://BUCKET/PREFIX",
        "As --archive, with the files in object storage.",
    )
    index_to: str | None = _storage(
        None,
        option_values.search_index,
        "URL",
        "Feed and search this OpenSearch index instead of a local one.",
    )
    warc_size: int = _storage(
        1_000_000_000, option_values.size, "SIZE", "Start another WARC file when one has this size."
    )
    interval: float = _storage(
        86400.0,
        option_values.time_limit,
        "TIME",
        "Let `recrawl` average one visit per page in this time, favouring pages that change.",
    )

    allow_network: tuple[str, ...] = _access(
        (), option_values.network, "CIDR", "Let links lead to this private network."
    )
    ca_cert: str | None = _access(
        None, option_values.file, "FILE", "Also trust the certificate authorities in this PEM file."
    )
    ftp_tls: bool = _access(
        False, option_values.switch, "", "Insist on TLS (AUTH TLS) on ftp:// servers."
    )
    allow_plain_ftp: bool = _secret(
        False, option_values.switch, "", "Send the FTP password unencrypted if TLS does not work."
    )
    browser_without_sandbox: bool = _secret(
        False, option_values.switch, "", "With --render, run Chromium without its sandbox."
    )
    user: str | None = _secret(
        None, option_values.login, "NAME:PASSWORD", "Log in to the seeds, by HTTP Basic or FTP."
    )
    bearer: str | None = _secret(
        None, option_values.line, "TOKEN", "Send the seeds this bearer token."
    )
    header: tuple[str, ...] = _secret(
        (), option_values.header, "'NAME: VALUE'", "Send the seeds this header."
    )
    cookies: str | None = _secret(
        None,
        option_values.file,
        "FILE",
        "Send the seeds their cookies from this Netscape cookies file.",
    )
    proxy: str | None = _secret(
        None,
        option_values.proxy,
        "URL",
        "Go through this HTTP or SOCKS proxy. Default: $https_proxy, $http_proxy and $all_proxy.",
    )

    @property
    def has_topic(self) -> bool:
        return bool(self.topic or self.like)

    @property
    def runs_scripts(self) -> bool:
        return self.render or self.render_all

    @property
    def named_urls(self) -> tuple[str, ...]:
        """The URLs in the options. The user chose them, so they are trusted as seeds are."""
        return self.like

    @property
    def bucket(self) -> str | None:
        """Where the archive goes, if there is one and it is not to stay in the folder."""
        return self.archive_to if self.archive else None

    @property
    def page_bytes(self) -> int:
        return self.max_size or PAGE_BYTES

    @property
    def file_bytes(self) -> int:
        """The maximum number of bytes to download of a file whose size is known."""
        return self.max_size or (FILE_BYTES if self.archive else PAGE_BYTES)

    @property
    def selection(self) -> Selection:
        return Selection(self.content_selector, self.drop_selector, self.field)

    @property
    def field_names(self) -> tuple[str, ...]:
        return tuple(one.partition("=")[0] for one in self.field)

    @property
    def credentials(self) -> tuple[str, ...]:
        """The names of the credentials that were given."""
        return tuple(name for name in CREDENTIALS if getattr(self, name))


DECLARATIONS: Mapping[str, Declaration] = {
    option.name: option.metadata["declaration"] for option in fields(Options)
}
_ALIASES = {"extensions": "extension"}  # in Python it takes a list of objects


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_named(text: str) -> str:
    """Return the option that `text` names as a flag, a TOML key or a Python argument."""
    name = text.strip().lstrip("-").replace("-", "_").lower()
    name = _ALIASES.get(name, name)
    if name not in DECLARATIONS:
        guess = "".join(f"; did you mean {n}?" for n in get_close_matches(name, DECLARATIONS, 1))
        raise UsageError(f"there is no option {text!r}{guess}")
    return name


def read_options(given: Mapping[str, object]) -> dict[str, Any]:
    """Check the options that were given. None stands for an option's default."""
    if "extension" in given and "extensions" in given:
        raise UsageError("give all extensions in one list, which may hold both names and objects")
    named = {option_named(key): value for key, value in given.items()}
    read = {name: _read(name, value) for name, value in named.items()}
    return {"archive": True} | read if read.get("archive_to") else read


def _read(name: str, value: object) -> object:
    declaration = DECLARATIONS[name]
    if value is None:
        return declaration.default

    def read(one: object) -> object:
        try:
            return declaration.read(one)
        except ValueError as wanted:
            is_secret = declaration.kept is Kept.NEVER or (name == "index_to" and "@" in str(one))
            shown = "" if is_secret else f", not {one!r}"
            raise UsageError(f"{flag(name)} wants {wanted}{shown}") from None

    if not declaration.repeats:
        return read(value)
    if isinstance(value, Mapping) and declaration.read is option_values.named_selector:
        value = list(value.items())
    return tuple(map(read, value if isinstance(value, list | tuple) else [value]))


def only(given: Mapping[str, Any], *kept: Kept) -> dict[str, Any]:
    """Return those of the given options that are remembered in one of these ways."""
    return {name: value for name, value in given.items() if DECLARATIONS[name].kept in kept}


def differences(before: Options, after: Options) -> frozenset[str]:
    return frozenset(name for name in DECLARATIONS if getattr(before, name) != getattr(after, name))


def non_defaults(options: Options) -> dict[str, Any]:
    """Return the options to store. Defaults are left out, so that a release can change them."""
    chosen = {
        name: getattr(options, name) for name, d in DECLARATIONS.items() if d.kept is not Kept.NEVER
    }
    chosen["index_to"] = options.index_to and without_logins(options.index_to)
    chosen["archive_to"] = options.bucket
    chosen["extension"] = tuple(map(str, options.extension))
    return {name: value for name, value in chosen.items() if value != DECLARATIONS[name].default}
