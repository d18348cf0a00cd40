"""Reads the records in a stream of sloppy or hostile XML, without building a tree.

expat does the parsing, and three measures make it lenient and safe:

- It is given the text from the root element on, so it never sees a DTD.
- Every `&` is escaped first, so it never sees an entity, be it bare, unknown, external or
  explosive. References are resolved afterwards, once, and only in the fields that are kept.
- After a fault a new parser takes over, at the next tag of interest.
"""

import html
import re
from collections.abc import Collection, Iterable, Iterator
from html.entities import html5
from typing import NamedTuple
from xml.parsers import expat

from spinrag.model.document import UnreadableError
from spinrag.model.url import MAX_URL_CHARACTERS

MAX_GAP_BYTES = 4 * 1024 * 1024
"""Reading stops after this many bytes without a new record.

That ends an endless text, attribute or comment, and leaves room for a feed that carries whole
articles.
"""

_MAX_MARKUP = 4_000_000  # tags and references, each of which costs a call; 80 for each record
_MAX_DEPTH = 256  # of open elements; a sitemap needs 5, and XHTML inside a feed a few dozen
_MAX_NAMES = 10_000  # different names of elements and attributes, all of which expat remembers
_MAX_ERRORS = 60_000  # each costs a new parser; this allows one in every record of a full sitemap
_MAX_FIELD_CHARACTERS = 128 * 1024  # far more than any URL or title takes, however it is escaped
_MAX_TAG_BYTES = 64  # kept from a skipped chunk, since it may end inside the tag to resume at

_FORBIDDEN_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))  # XML 1.0, section 2.2
_REFERENCE = re.compile(r"&(#\d{1,8}|#[xX][0-9a-fA-F]{1,8}|\w{1,32});", re.ASCII)


class XmlRecord(NamedTuple):
    """One entry of a sitemap or feed, as its XML has it."""

    name: str
    """It is in lower case, without a prefix."""
    fields: dict[str, str]
    """The text of the first child of each name. `""` holds the text before any child, and
    `"href"` the target of Atom's link to the page."""
    bases: list[str]
    """These are the `xml:base` of the root, the record and that link, where they have one."""


class XmlRecordReader:
    """Finds the elements named in `records`, and reads those of their children named in `fields`.

    Namespaces are ignored, as they are so often wrong. A field is written with its record's
    prefix or with none, which keeps `image:loc` apart from `loc`.
    """

    def __init__(self, records: Collection[str], fields: Collection[str], first_line: int) -> None:
        self._record_names = records
        self._field_names = fields
        self._first_line = first_line
        self._next_tag = re.compile(
            rf"<(?:[\w.-]{{1,32}}:)?(?:({'|'.join(records)})|{'|'.join(fields)})[\s/>]".encode(),
            re.IGNORECASE,
        )

        self._ready: list[XmlRecord] = []
        self._record: XmlRecord | None = None  # the open one, which the next three describe
        self._tag = self._prefix = ""
        self._record_depth = 0
        self._field = ""
        self._text: list[str] = []
        self._root_bases: list[str] = []

        self._depth = self._gap_bytes = self._markup = self._errors = 0
        self._names: dict[str, str] = {}
        self._parser: expat.XMLParserType | None = self._new_parser("")
        self._parsed_bytes = 0
        self._skipped = b""
        self._error_line = 0
        self._is_damaged = False

    @property
    def problem(self) -> str:
        """What was wrong but did not stop the reading. Junk after the end is not reported."""
        return f"The XML is malformed at line {self._error_line}." if self._is_damaged else ""

    def read(self, chunks: Iterable[str]) -> Iterator[XmlRecord]:
        """Yield the records in text that starts at the root element. They come before any error."""
        try:
            for chunk in chunks:
                data = chunk.replace("&", "&amp;").encode("utf-8", "replace")
                self._gap_bytes += len(data)
                self._markup += data.count(b"<") + data.count(b"&")
                self._feed(data.translate(None, _FORBIDDEN_BYTES))
                yield from self._ready
                self._ready.clear()
                self._check_limits()
            self._finish()
        except UnreadableError:
            yield from self._flush_records()
            raise
        yield from self._flush_records()

    def _check_limits(self) -> None:
        if self._gap_bytes > MAX_GAP_BYTES:
            raise UnreadableError(f"It runs for {MAX_GAP_BYTES >> 20} MiB with no entry.")
        if self._markup > _MAX_MARKUP:
            raise UnreadableError(f"It has over {_MAX_MARKUP:,} tags and references.")
        if len(self._names) > _MAX_NAMES:
            raise UnreadableError(f"It has over {_MAX_NAMES:,} different names in tags.")

    def _flush_records(self) -> list[XmlRecord]:
        self._close_record()
        return self._ready

    # Driving expat

    def _new_parser(self, open_tags: str) -> expat.XMLParserType:
        parser = expat.ParserCreate("utf-8", intern=self._names)
        # expat 2.6 may hold a chunk back, and a fault in it could then not be stepped over.
        if set_deferral := getattr(parser, "SetReparseDeferralEnabled", None):
            set_deferral(False)
        parser.Parse(open_tags)
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        return parser

    def _feed(self, chunk: bytes) -> None:
        data = memoryview(self._skipped + chunk)
        self._skipped = b""
        while True:
            if self._parser is None:
                tag = self._next_tag.search(data)
                if tag is None:
                    self._skipped = bytes(data[-_MAX_TAG_BYTES:])
                    return
                self._parser = self._resume(at_record=tag[1] is not None)
                data = data[tag.start() :]
            try:
                self._parser.Parse(data)
            except expat.ExpatError as error:
                # At least one byte on, or a tag that is itself the fault would be tried for ever.
                data = data[max(1, self._parser.ErrorByteIndex - self._parsed_bytes) :]
                self._record_error(error)
            else:
                self._parsed_bytes += len(data)
                return

    def _finish(self) -> None:
        if self._parser is not None:
            try:
                self._parser.Parse(b"", True)
            except expat.ExpatError:
                if self._depth and not self._is_damaged:
                    raise UnreadableError("The file is cut short.") from None

    def _record_error(self, error: expat.ExpatError) -> None:
        self._parser = None
        self._error_line = self._error_line or self._first_line + error.lineno - 1
        self._is_damaged |= self._depth > 0
        self._errors += 1
        if self._errors > _MAX_ERRORS:
            raise UnreadableError(f"The XML is malformed from line {self._error_line} on.")

    def _resume(self, *, at_record: bool) -> expat.XMLParserType:
        """Return a new parser that stands between records, or between the open record's fields."""
        if at_record:
            self._is_damaged = True
            self._close_record()
        self._field = ""
        open_tags = f"<root><{self._tag}>" if self._record else "<root>"
        self._depth = self._record_depth = open_tags.count("<")
        self._parsed_bytes = len(open_tags.encode())
        return self._new_parser(open_tags)

    # What expat reports

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise UnreadableError(f"Its elements nest over {_MAX_DEPTH} deep.")
        if self._record is None:
            if self._depth == 1:
                self._root_bases = _bases(attributes)
            self._open_record(tag, attributes)
        elif self._depth == self._record_depth + 1:
            if tag == self._tag:  # the end tag was forgotten
                self._close_record()
                self._open_record(tag, attributes)
            else:
                self._open_field(self._record, tag, attributes)

    def _end(self, _tag: str) -> None:
        if self._record is not None:
            if self._depth == self._record_depth:
                if not self._record.fields:
                    self._record.fields[""] = self._take_text()
                self._close_record()
            elif self._field and self._depth == self._record_depth + 1:
                if text := self._take_text():
                    self._record.fields.setdefault(self._field, text)
                self._field = ""
        self._depth -= 1

    def _open_record(self, tag: str, attributes: dict[str, str]) -> None:
        prefix, colon, name = tag.lower().rpartition(":")
        if name in self._record_names:
            self._record = XmlRecord(name, {}, self._root_bases + _bases(attributes))
            self._tag, self._prefix, self._record_depth = tag, prefix + colon, self._depth
            self._gap_bytes = 0
            self._text.clear()

    def _close_record(self) -> None:
        if self._record is not None:
            self._ready.append(self._record)
            self._record = None

    def _open_field(self, record: XmlRecord, tag: str, attributes: dict[str, str]) -> None:
        fields = record.fields
        if not fields:
            fields[""] = self._take_text()
        self._text.clear()
        name = tag.lower().removeprefix(self._prefix)
        self._field = name if name in self._field_names else ""
        # A link without `rel` is the alternate, which is the page (RFC 4287, section 4.2.7.2).
        if name == "link" and "href" in attributes and attributes.get("rel") in (None, "alternate"):
            if "href" not in fields:
                fields["href"] = _unescape(attributes["href"]).strip()
                record.bases.extend(_bases(attributes))

    def _take_text(self) -> str:
        """Return the text, unescaped once, which also undoes our escaping of `&` in CDATA."""
        return _unescape("".join(self._text).strip()[:_MAX_FIELD_CHARACTERS]).strip()


def _bases(attributes: dict[str, str]) -> list[str]:
    base = attributes.get("xml:base")
    return [_unescape(base)] if base and len(base) <= MAX_URL_CHARACTERS else []


def _unescape(text: str) -> str:
    """Resolve references, but only with a semicolon: `?a=1&copy=2` holds no reference."""
    return _REFERENCE.sub(_resolve, text) if "&" in text else text


def _resolve(reference: re.Match[str]) -> str:
    if reference[1].startswith("#"):
        return html.unescape(reference[0])
    return html5.get(reference[1] + ";", reference[0])
