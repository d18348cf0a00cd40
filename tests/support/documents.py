"""Documents for tests, written by other people's libraries."""

import zipfile
from collections.abc import Callable, Mapping
from io import BytesIO

import docx
from fpdf import FPDF

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2040)
ENCRYPTED_DOCX = OLE + "EncryptedPackage".encode("utf-16-le") + bytes(480)


def saved(save: Callable[[BytesIO], object]) -> bytes:
    file = BytesIO()
    save(file)
    return file.getvalue()


def pdf(*pages: str, title: str = "", **passwords: str) -> bytes:
    file = FPDF()
    file.set_font("helvetica", size=11)
    file.set_title(title)
    if passwords:
        file.set_encryption(**passwords)
    for text in pages:
        file.add_page()
        file.multi_cell(0, 5, text)
    return bytes(file.output())


def word(*paragraphs: str) -> bytes:
    file = docx.Document()
    for text in paragraphs:
        file.add_paragraph(text)
    return saved(file.save)


def zipped(parts: Mapping[str, str | bytes], onto: bytes = b"") -> bytes:
    """Return a ZIP file of `parts`, and of the other entries of `onto`."""
    file, entries = BytesIO(), {}
    if onto:
        with zipfile.ZipFile(BytesIO(onto)) as old:
            entries = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in {**entries, **parts}.items():
            new.writestr(name, data)
    return file.getvalue()


def bare_docx(body: str, prolog: str = "", **parts: str) -> bytes:
    """Return a minimal Word file, whose main part refers to each of `parts` by its name."""
    related = "".join(f'<Relationship Id="{n}" Type="/{n}" Target="{n}.xml"/>' for n in parts)
    return zipped(
        {
            "word/document.xml": f'{prolog}<w:document xmlns:w="w">{body}</w:document>',
            "word/_rels/document.xml.rels": f"<Relationships>{related}</Relationships>",
            **{f"word/{name}.xml": f'<w:x xmlns:w="w">{xml}</w:x>' for name, xml in parts.items()},
        }
    )


def endless_pdf() -> bytes:
    """Return a PDF whose page draws a form ten times, as does that form, and so on 20 deep."""

    def form(number: int) -> str:
        drawing = "/X Do " * 10 if number < 24 else ""
        return (
            f"<</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X {number + 1} 0 R>>>>"
            f"/Length {len(drawing)}>>stream\n{drawing}\nendstream"
        )

    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</XObject<</X 5 0 R>>>>>>",
        *map(form, range(4, 25)),
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()
