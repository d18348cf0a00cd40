"""An office file: a ZIP of XML parts. They are unpacked and parsed as streams, under limits."""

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
CHUNK_BYTES = 64 * 1024


class Relationship(NamedTuple):
    kind: str
    """The last word of its type, such as `hyperlink` or `footnotes`."""
    target: str
    """The name of a part, or an external href."""


class Relationships(dict[str, Relationship]):
    """Those of one part, by id."""

    def targets(self, *kinds: str) -> list[str]:
        return [target for wanted in kinds for kind, target in self.values() if kind == wanted]

    def target(self, kind: str, usual: str) -> str:
        """Files that scripts write may leave the relationship out, and rely on the usual name."""
        return next(iter(self.targets(kind)), usual)

    def target_of(self, element: Element, kind: str) -> str:
        """What `element` refers to, if that is of this kind."""
        found = self.get(element.get("id", ""))
        return found.target if found and found.kind == kind else ""


class Package:
    def __init__(self, body: bytes) -> None:
        self._zip = ZipFile(BytesIO(body))
        self._parts = {i.filename.replace("\\", "/").lower(): i for i in self._zip.infolist()}
        self._room = MAX_UNPACKED_BYTES

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def numbered(self, stem: str) -> list[str]:
        """The parts that are named as `stem`1.xml is, in the order of their numbers."""
        name = re.compile(rf"{re.escape(stem)}\d+\.xml")
        return sorted(filter(name.fullmatch, self._parts), key=lambda part: (len(part), part))

    def elements(self, part: str, *names: str) -> Iterator[Element]:
        """The outermost elements that have these names, one at a time. None if there is no part.

        Tags and attributes go by their local names, which all editions of a format share.
        """
        picker = _Picker(names)
        for chunk in self.chunks(part):
            yield from picker.feed(chunk)
        if part in self:
            yield from picker.feed(b"")

    def chunks(self, part: str) -> Iterator[bytes]:
        if (info := self._parts.get(part.lower())) is None:
            return
        if info.flag_bits & 1:
            raise UnreadableError("its ZIP file has a password", Reason.ENCRYPTED)
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others unpack without bound
            raise UnreadableError("it is packed as no office file is", Reason.BROKEN)
        self._room -= info.file_size  # zipfile gives no more than a part declares
        if self._room < 0 or info.file_size > max(HARMLESS_BYTES, MAX_RATIO * info.compress_size):
            raise UnreadableError(f"it unpacks to {byte_size(MAX_UNPACKED_BYTES - self._room)}")
        with self._zip.open(info) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    def relationships(self, part: str) -> Relationships:
        """What a part refers to. The package itself is the part without a name."""
        folder, name = posixpath.split(part)
        found = Relationships()
        for entry in self.elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship"):
            kind, target = entry.get("Type", "").rpartition("/")[2], entry.get("Target", "")
            if entry.get("TargetMode") != "External" and kind != "hyperlink":
                target = posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")
            found[entry.get("Id", "")] = Relationship(kind, target)
        return found


class _Picker:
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
        self._parser.EntityDeclHandler = self._refuse

    def feed(self, chunk: bytes) -> list[Element]:
        """The elements that `chunk` completes. An empty one ends the part."""
        self._parser.Parse(chunk, not chunk)
        done, self._done = self._done, []
        return done

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if not (self._depth or name in self._names):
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

    def _refuse(self, *declaration: object) -> None:
        raise UnreadableError("it declares XML entities, as no office file does", Reason.BROKEN)
