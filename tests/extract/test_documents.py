"""PDF, office files and Markdown give their text, sections, properties and links."""

from datetime import UTC, date, datetime

import docx
import openpyxl
import pptx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from fpdf import FPDF
from odf import dc, table, text
from odf.opendocument import OpenDocumentText

from spinrag.extract.formats import read_markdown, read_office, read_pdf, reader_for
from spinrag.extract.html.reader import read_html
from spinrag.extract.text import read_plain
from spinrag.model.document import TERM, UnreadableError
from tests.support.documents import ENCRYPTED_DOCX, OLE, bare_docx, pdf, saved, word, zipped

VAGUE = "application/octet-stream"
PROSE = "Orb weavers spin a new web every night, and eat the old one to save its silk. "


def read(body):
    return reader_for(VAGUE, body)(body, "")


def sections(document):
    """Level, fragment, and the line that the offset leads to."""
    lines = {h.offset: document.text[h.offset :].partition("\n")[0] for h in document.headings}
    assert all(h.text in ("", lines[h.offset]) for h in document.headings)
    return [(h.level, h.fragment, lines[h.offset]) for h in document.headings]


def links(reading):
    return [(href, words) for href, _, words in reading.references]


def test_a_pdf_gives_paragraphs_pages_outline_properties_and_links():
    file = FPDF()
    file.set_author("Arachne")
    file.set_creation_date(datetime(2021, 3, 4, 12, tzinfo=UTC))
    file.add_page()
    file.set_font("helvetica", size=20)
    file.multi_cell(0, 9, "A field guide to the\nwebs of Europe", new_x="LMARGIN")
    file.set_font(size=11)
    file.multi_cell(0, 5, PROSE * 3, new_x="LMARGIN")
    file.start_section("Silk")
    file.multi_cell(0, 5, "1.1 Silk\nIt is strong.")
    file.add_page()
    file.add_page()
    file.cell(text="More", link="https://a.example/more#top")
    file.add_page()
    file.start_section("Plates")
    reading = read(bytes(file.output()))
    document, title = reading.document, "A field guide to the webs of Europe"
    assert document.text.split("\n")[:4] == [
        title,
        (PROSE * 3).strip(),
        "1.1 Silk",
        "It is strong.",
    ]
    assert sections(document) == [
        (TERM, "page=1", title),
        (1, "page=1", "1.1 Silk"),
        (TERM, "page=3", "More"),
        (1, "page=4", "Plates"),
    ]
    assert (document.filetype, document.title, document.language) == ("pdf", title, "en")
    assert (document.date, document.meta) == ("2021-03-04", (("author", "Arachne"),))
    assert links(reading) == [("https://a.example/more", "More")]


def test_a_hyphen_at_a_line_end_goes_unless_it_belongs_to_the_word():
    body = pdf("the spin-\nneret is well-\nknown to Anglo-\nSaxons, yes well-known")
    assert read(body).document.text == "the spinneret is well-known to Anglo-Saxons, yes well-known"


@pytest.mark.parametrize(
    "junk", ["", "Untitled-1", "Microsoft Word - x.doc", "report_v2.indd", "(none)", "0042"]
)
def test_a_filler_title_gives_way_to_the_first_line(junk):
    assert read(pdf("1\nOn silk\nand more", title=junk)).document.title == "On silk"


def test_a_pdf_with_only_an_owners_password_is_read():
    document = read(pdf("silk", title="Document retention", owner_password="x")).document
    assert (document.title, document.text) == ("Document retention", "silk")


def test_a_docx_gives_headings_rows_properties_and_links():
    file = docx.Document()
    file.core_properties.author, file.core_properties.title = "Arachne", "Document1"
    file.core_properties.modified = datetime(2022, 5, 6)
    file.add_paragraph("Draft")
    file.add_heading("Webs", 0)
    file.styles.add_style("Kop", 1).base_style = file.styles["Heading 2"]
    file.add_paragraph("Silk", "Kop")
    paragraph = file.add_paragraph("spin")
    paragraph.add_run("neret\tor ").bold = True
    link = OxmlElement("w:hyperlink")
    link.set(qn("r:id"), file.part.relate_to("more.html", RELATIONSHIP_TYPE.HYPERLINK, True))
    link.append(paragraph.add_run("more").element)
    paragraph._p.append(link)
    for row, texts in zip(file.add_table(2, 2).rows, [("a", "b\nc"), ("d", "e")], strict=True):
        row.cells[0].text, row.cells[1].text = texts
    reading = read(saved(file.save))
    document = reading.document
    assert document.text == "Draft\nWebs\nSilk\nspinneret or more\na b c\nd e"
    assert sections(document) == [(1, "", "Webs"), (2, "", "Silk")]
    assert (document.filetype, document.title, document.date) == ("docx", "Webs", "2022-05-06")
    assert ("author", "Arachne") in document.meta
    assert links(reading) == [("more.html", "more")]


def test_a_docx_gives_footnotes_text_boxes_and_fields_but_not_what_was_taken_out():
    box = "<w:p><w:r><w:t>boxed</w:t></w:r></w:p>"
    body = f"""<w:p><w:r><w:t>kept</w:t></w:r><w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom>
        <w:instrText>HYPERLINK "a.h</w:instrText><w:instrText>tml"</w:instrText>
        <w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:p>"""
    reading = read(bare_docx(body, footnotes="<w:p><w:r><w:t>noted</w:t></w:r></w:p>"))
    assert (reading.document.text, links(reading)) == ("kept\nboxed\nnoted", [("a.html", "")])


def test_slides_come_in_the_order_shown_each_with_its_notes():
    file = pptx.Presentation()
    for name in ("Silk", "Webs"):
        slide = file.slides.add_slide(file.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = name, f"on {name}\nand more"
        slide.notes_slide.notes_text_frame.text = f"say {name}"
    slide.placeholders[1].text_frame.paragraphs[0].runs[0].hyperlink.address = "http://a.example/"
    order = file.slides._sldIdLst
    order.append(order[0])
    reading = read(saved(file.save))
    document = reading.document
    assert document.text == "Webs\non Webs\nand more\nsay Webs\nSilk\non Silk\nand more\nsay Silk"
    assert sections(document) == [(1, "", "Webs"), (1, "", "Silk")]
    assert (document.filetype, document.title) == ("pptx", "Webs")
    assert links(reading) == [("http://a.example/", "on Webs")]


def test_a_workbook_gives_its_visible_sheets_a_row_a_line():
    file = openpyxl.Workbook()
    file.active.append(["Species", None, "Seen"])
    file.active.append(["orb\nweaver", 0.1 + 0.2, date(2023, 7, 8), True, 12])
    file.create_sheet("Secret").sheet_state = "hidden"
    file.create_sheet("Prey")
    rows = '<row><c t="inlineStr"><is><t>fly</t></is></c><c t="str"><f>A1</f><v>moth</v></c></row>'
    body = zipped({"xl/worksheets/sheet3.xml": f"<sheet>{rows}</sheet>"}, onto=saved(file.save))
    document = read(body).document
    assert document.text == "Sheet\nSpecies Seen\norb weaver 0.3 2023-07-08 TRUE 12\nPrey\nfly moth"
    assert sections(document) == [(1, "", "Sheet"), (1, "", "Prey")]
    assert (document.filetype, document.title) == ("xlsx", "Species Seen")


def odt():
    file = OpenDocumentText()
    file.meta.addElement(dc.Title(text="Webs"))
    file.meta.addElement(dc.Date(text="2020-01-02T03:04:05"))
    file.text.addElement(text.H(outlinelevel=2, text="Silk"))
    paragraph, note, body = text.P(text="see"), text.Note(noteclass="footnote"), text.NoteBody()
    body.addElement(text.P(text="noted"))
    note.addElement(body)
    for child in (note, text.S(), text.A(href="../more.html", text="more")):
        paragraph.addElement(child)
    paragraph.addText(" here")
    file.text.addElement(paragraph)
    grid, row = table.Table(), table.TableRow()
    for letter in "ab":
        row.addElement(cell := table.TableCell())
        cell.addElement(text.P(text=letter))
    grid.addElement(row)
    file.text.addElement(grid)
    return saved(file.write)


def test_an_odt_gives_headings_rows_footnotes_properties_and_links():
    reading = read(odt())
    document = reading.document
    assert document.text == "Silk\nsee more here\nnoted\na b"
    assert sections(document) == [(2, "", "Silk")]
    assert (document.filetype, document.title, document.date) == ("odt", "Webs", "2020-01-02")
    assert links(reading) == [("more.html", "more")]


MARKDOWN = """---
title: "Webs: a guide"
date: 2019-08-07
lang: nl
tags:
  - silk
  - orb
description: >
  All about
  webs
---
# Silk {#silk}

It is **strong**,
see [more](more.md).

| a | b |
|---|---|
| c | d |

Glue
----
```
# code
```
"""


@pytest.mark.parametrize(
    ("codec", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_markdown_gives_text_without_markup_and_its_front_matter(codec, newline):
    reading = read_markdown(MARKDOWN.replace("\n", newline).encode(codec), "")
    document = reading.document
    assert document.text == "Silk\nIt is strong, see more.\na b\nc d\nGlue\n# code"
    assert sections(document) == [(1, "", "Silk"), (2, "", "Glue")]
    assert (document.title, document.date, document.language) == (
        "Webs: a guide",
        "2019-08-07",
        "nl",
    )
    assert document.meta == (("description", "All about webs"), ("keywords", "silk, orb"))
    assert (document.filetype, links(reading)) == ("md", [("more.md", "more")])


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
UNREADABLE = {
    "PDF with a password": (lambda: pdf("a", owner_password="x", user_password="y"), "encrypted"),
    "DOCX with a password": (lambda: ENCRYPTED_DOCX, "encrypted"),
    "ODT with a password": (
        lambda: zipped({"META-INF/manifest.xml": "<m><encryption-data/></m>"}, onto=odt()),
        "encrypted",
    ),
    "PDF cut short": (lambda: pdf("a")[:300], "broken"),
    "DOCX cut short": (lambda: word("a")[:9000], "broken"),
    "XML cut short": (lambda: bare_docx("<w:p>"), "broken"),
    "entity bomb": (
        lambda: bare_docx("&e9;", f'<!DOCTYPE d [<!ENTITY e0 "ha">{ENTITIES}]>'),
        "broken",
    ),
    "ZIP bomb": (lambda: bare_docx("<w:p/>" * 2_000_000), "too-complex"),
    "deep XML": (lambda: bare_docx("<w:p>" * 999 + "</w:p>" * 999), "too-complex"),
    "old office file": (lambda: OLE, "binary"),
    "other package": (lambda: zipped({"_rels/.rels": "<r/>", "lib/a.dll": "MZ"}), "binary"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_has_a_reason(name):
    make, reason = UNREADABLE[name]
    with pytest.raises(UnreadableError) as caught:
        read(make())
    assert caught.value.reason == reason


@pytest.mark.parametrize("media_type", ["", VAGUE, "text/html", "text/plain", "application/zip"])
def test_pdf_and_office_files_are_known_by_their_first_bytes(media_type):
    assert reader_for(media_type, pdf("a")[:512], "http://a.example/a.html") is read_pdf
    assert reader_for(media_type, bare_docx("")[:512], "http://a.example/a.pdf") is read_office


@pytest.mark.parametrize(
    ("media_type", "name", "body", "reader"),
    [
        ("application/pdf", "a.pdf", b"<!doctype html>Log in", read_html),
        ("application/pdf", "a", b"<br>Warning: oops\n%PDF-1.4\n", read_pdf),
        ("text/html", "a", b"<pre>\n%PDF-1.4\n</pre>", read_html),
        ("text/plain", "a", b"%PDF-1.4 is how it starts", read_plain),
        ("application/zip", "a", zipped({"a.txt": "silk"}), None),
        (VAGUE, "a", b"PK\3\4" + bytes(26) + b"mimetypeapplication/epub+zip", None),
        (VAGUE, "a.docx", zipped({"odd.xml": ""}), read_office),
        ("application/msword", "a", OLE, None),
        ("text/x-markdown", "a", b"silk", read_markdown),
        ("text/plain", "a.md?raw=1", b"silk", read_markdown),
        (VAGUE, "README.md", b"<p align=center>silk</p>", read_markdown),
        (VAGUE, "a", b"# Silk\n\nis strong", read_markdown),
        ("text/plain", "a", b"Silk is **strong**: [more](more.md)", read_markdown),
        ("text/plain", "a", b"# a comment\nimport os\nhandlers[0](x)", read_plain),
        ("text/plain", "a", b"**Silk**\n\n.. code::\n\n# [a](b)", read_plain),
        ("text/csv", "a", b"a,b", read_plain),
        (VAGUE, "README", PROSE.encode(), read_plain),
        (VAGUE, "a", b"x" * 999, None),
        ("text/css", "a", PROSE.encode(), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_then_type_then_name_choose_the_reader(media_type, name, body, reader):
    assert reader_for(media_type, body, f"http://a.example/{name}") is reader
