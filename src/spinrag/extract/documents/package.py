"""Reads the XML parts in the ZIP of an office file, as streams and under limits."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from spinrag.model.document import UnreadableError
from spinrag.model.text import byte_size
from spinrag.model.verdict import Reason

MAX_UNPACKED_BYTES = 400_000_000  # of the parts that are read, which images are not
MAX_RATIO = 200  # real XML packs to a tenth or a fiftieth, and a bomb to a thousandth
HARMLESS_BYTES = 10_000_000  # at any ratio
MAX_DEPTH = 200
MAX_INHERITANCE = 10  # styles may be based on each other in a circle
CHUNK_BYTES = 64 * 1024

_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, tracked removals, pronunciation guides, and copies for older programs.
_SKIPPED_TAGS = frozenset(("pPr", "rPr", "del", "moveFrom", "rt", "rPh", "Fallback"))


class Relationship(NamedTuple):
    """A reference from one part to another part or to a URL."""

    kind: str
    """This is the last word of its type, such as `hyperlink` or `footnotes`."""
    target: str
    """This is the name of a part, or an external href."""


class Relationships(dict[str, Relationship]):
    """The relationships of one part, by id."""

    def targets(self, *kinds: str) -> list[str]:
        return [target for wanted in kinds for kind, target in self.values() if kind == wanted]

    def target(self, kind: str, usual: str) -> str:
        """Return the first target of a kind, or its usual name, on which some files rely."""
        return next(iter(self.targets(kind)), usual)

    def target_of(self, element: Element, kind: str) -> str:
        """Return what `element` refers to, if that is of this kind."""
        found = self.get(element.get("id", ""))
        return found.target if found and found.kind == kind else ""


class Package:
    """An office file, whose parts are looked up by name in any case."""

    def __init__(self, body: bytes) -> None:
        self._zip = ZipFile(BytesIO(body))
        self._parts = {i.filename.replace("\\", "/").lower(): i for i in self._zip.infolist()}
        self._left = MAX_UNPACKED_BYTES

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def numbered(self, stem: str) -> list[str]:
        """Return the parts that are named like `stem`1.xml, in the order of their numbers."""
        name = re.compile(rf"{re.escape(stem)}\d+\.xml")
        return sorted(filter(name.fullmatch, self._parts), key=lambda part: (len(part), part))

    def elements(self, part: str, *names: str) -> Iterator[Element]:
        """Yield the outermost elements that have these names. A missing part has none.

        Without names, yield the root. Tags and attributes go by their local names, which all
        editions of a format share.
        """
        parser = _ElementParser(names)
        for chunk in self.chunks(part):
            yield from parser.feed(chunk)
        if part in self:
            yield from parser.feed(b"")

    def chunks(self, part: str) -> Iterator[bytes]:
        if (info := self._parts.get(part.lower())) is None:
            return
        if info.flag_bits & 1:
            raise UnreadableError("its ZIP file has a password", Reason.ENCRYPTED)
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others unpack without bound
            raise UnreadableError(
                "it uses a compression method that office files do not use", Reason.BROKEN
            )
        self._left -= info.file_size  # zipfile gives no more than a part declares
        if self._left < 0 or info.file_size > max(HARMLESS_BYTES, MAX_RATIO * info.compress_size):
            raise UnreadableError(
                f"it decompresses to {byte_size(MAX_UNPACKED_BYTES - self._left)}"
            )
        with self._zip.open(info) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    def relationships(self, part: str) -> Relationships:
        """Return what a part refers to. The package itself is the part without a name."""
        folder, name = posixpath.split(part)
        found = Relationships()
        for entry in self.elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship"):
            kind, target = entry.get("Type", "").rpartition("/")[2], entry.get("Target", "")
            if entry.get("TargetMode") != "External" and kind != "hyperlink":
                target = posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")
            found[entry.get("Id", "")] = Relationship(kind, target)
        return found


def text_of(element: Element) -> str:
    """Return the text of a paragraph or a cell, which DOCX, PPTX and XLSX all write as runs."""
    if element.tag == "t":
        return element.text or ""
    if element.tag in _SKIPPED_TAGS:
        return ""
    text = _CHARACTERS.get(element.tag) or "".join(map(text_of, element))
    return f"\n{text}\n" if element.tag == "p" else text


def outermost(element: Element, *names: str) -> Iterator[Element]:
    """Yield the outermost elements that have these names, which may be `element` itself."""
    if element.tag in names:
        yield element
    else:
        for child in element:
            yield from outermost(child, *names)


def is_true(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("1", "true")


class _ElementParser:
    """Builds the elements that are wanted, and keeps nothing of the rest."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._tree = TreeBuilder()
        self._depth = 0  # within an element that is wanted
        self._done: list[Element] = []
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._data
        self._parser.EntityDeclHandler = self._reject_entity

    def feed(self, chunk: bytes) -> list[Element]:
        """Return the elements that `chunk` completes. An empty chunk ends the part."""
        self._parser.Parse(chunk, not chunk)
        done, self._done = self._done, []
        return done

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if not (self._depth or name in self._names) and self._names:
            return
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise UnreadableError(f"its elements nest over {MAX_DEPTH} deep")
        for key in tuple(attributes):
            if ":" in key:  # so r:id outranks id
                attributes[key.rpartition(":")[2]] = attributes.pop(key)
        self._tree.start(name, attributes)

    def _end(self, name: str) -> None:
        if self._depth:
            self._depth -= 1
            element = self._tree.end(name.rpartition(":")[2])
            if not self._depth:
                self._done.append(element)
                self._tree = TreeBuilder()

    def _data(self, text: str) -> None:
        if self._depth:
            self._tree.data(text)

    def _reject_entity(self, *declaration: object) -> None:
        raise UnreadableError(
            "it declares XML entities, which office files do not use", Reason.BROKEN
        )
