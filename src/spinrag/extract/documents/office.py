"""Reads an office file. The parts in it tell which format it has."""

import zlib
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from spinrag.extract.documents import docx, odt, pptx, xlsx
from spinrag.extract.documents.builder import DocumentBuilder, Properties
from spinrag.extract.documents.package import Package
from spinrag.extract.signatures import OLE_MAGIC
from spinrag.model.document import OFFICE_TYPES, Document, ParseResult, UnreadableError
from spinrag.model.verdict import Reason


class _Format(NamedTuple):
    filetype: str
    main: str
    """This is the usual name of its main part."""
    write: Callable[[Package, str, DocumentBuilder], None]


_ODT = _Format("odt", "content.xml", odt.write)
_STYLE_CHUNKS = 16  # in its main part, styles come before the body
_BY_FOLDER = {
    "word": _Format("docx", "word/document.xml", docx.write),
    "ppt": _Format("pptx", "ppt/presentation.xml", pptx.write),
    "xl": _Format("xlsx", "xl/workbook.xml", xlsx.write),
}
_MANIFEST = "META-INF/manifest.xml"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")  # MS-OFFCRYPTO, 2.3.4.4


def read(body: bytes, charset: str) -> ParseResult:
    return _read(body, DocumentBuilder())


def read_with_rows(body: bytes) -> tuple[Document, dict[int, list[str]]]:
    """Read a file again with its table cells, which the store lacks. A crawl must have read it."""
    builder = DocumentBuilder(keeps_rows=True)
    return _read(body, builder).document, builder.rows


def _read(body: bytes, builder: DocumentBuilder) -> ParseResult:
    if body.startswith(OLE_MAGIC):
        if _ENCRYPTED_STREAM in body:
            raise UnreadableError("an office file with a password", Reason.ENCRYPTED)
        raise UnreadableError("an office file in a format from before 2007", Reason.BINARY)
    try:
        package = Package(body)
        kind, main = _detect_format(package)
        kind.write(package, main, builder)
        return builder.finish(kind.filetype, _properties(package))
    except (BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise UnreadableError("its ZIP file is damaged or cut short", Reason.BROKEN) from error
    except ExpatError as error:
        raise UnreadableError(f"its XML is malformed: {error}", Reason.BROKEN) from error


def _detect_format(package: Package) -> tuple[_Format, str]:
    """Return the format of a file and the name of its main part."""
    named = package.relationships("").targets("officeDocument")
    for main in (*named, *(kind.main for kind in _BY_FOLDER.values())):
        kind = _BY_FOLDER.get(main.partition("/")[0])
        if kind and main in package and main.endswith(".xml"):
            return kind, main
    for folder, stem in (("ppt", pptx.SLIDES), ("xl", xlsx.SHEETS)):
        if package.numbered(stem):
            return _BY_FOLDER[folder], _BY_FOLDER[folder].main
    if _is_odt(package):
        if any(True for _ in package.elements(_MANIFEST, "encryption-data")):
            raise UnreadableError("an office file with a password", Reason.ENCRYPTED)
        if _ODT.main in package:
            return _ODT, _ODT.main
    raise UnreadableError("a ZIP file with no document in it", Reason.BINARY)


def _is_odt(package: Package) -> bool:
    if "mimetype" in package:
        return next(package.chunks("mimetype"), b"").startswith(OFFICE_TYPES["odt"].encode())
    return b"<office:text" in b"".join(islice(package.chunks(_ODT.main), _STYLE_CHUNKS))


def _properties(package: Package) -> Properties:
    """Read the metadata. OOXML and OpenDocument use Dublin Core, and a few names of their own."""
    fields: dict[str, list[str]] = {}
    core = package.relationships("").target("core-properties", "docProps/core.xml")
    for part in (core, "meta.xml"):
        for holder in package.elements(part, "coreProperties", "meta"):
            for field in holder:
                if field.text:
                    fields.setdefault(field.tag, []).append(field.text)

    def first(*names: str) -> str:
        return next((", ".join(fields[name]) for name in names if name in fields), "")

    return Properties(
        title=first("title"),
        author=first("initial-creator", "creator"),
        description=first("subject", "description"),
        keywords=first("keywords", "keyword"),
        language=first("language"),
        modified=first("modified", "date"),
        created=first("created", "creation-date"),
    )
