"""Documents as a short script writes them: few parts, few words, and no relationships."""

import pytest

from spinrag.extract.formats import read_markdown, read_office
from spinrag.extract.language import choose_language
from tests.support.documents import zipped
from tests.support.servers.http import Reply, page

CORE = {"docProps/core.xml": "<coreProperties><title>Webs</title></coreProperties>"}
SLIDES = {f"ppt/slides/slide{n}.xml": f"<sld><p><t>slide {n}</t></p></sld>" for n in (10, 2)}
CELLS = {
    "xl/sharedStrings.xml": "<sst><si><t>silk</t></si></sst>",
    "xl/worksheets/sheet1.xml": '<worksheet><row><c t="s"><v>0</v></c></row></worksheet>',
}
BOOK = {"xl/workbook.xml": '<workbook><sheet name="Stock" id="a"/></workbook>'}
SHEET_ALONE = {
    "xl/_rels/workbook.xml.rels": '<x><Relationship Id="a" Type="/worksheet"'
    ' Target="worksheets/sheet1.xml"/></x>'
}


@pytest.mark.parametrize(
    ("parts", "filetype", "text"),
    [
        ({"word/document.xml": "<document><p><t>silk</t></p></document>"}, "docx", "silk"),
        (SLIDES, "pptx", "slide 2\nslide 10"),
        (SLIDES | {"ppt/presentation.xml": "<presentation/>"}, "pptx", "slide 2\nslide 10"),
        (CELLS, "xlsx", "silk"),
        (CELLS | BOOK, "xlsx", "Stock\nsilk"),
        (CELLS | BOOK | SHEET_ALONE, "xlsx", "Stock\nsilk"),
        ({"content.xml": "<office:text><p>silk</p></office:text>"}, "odt", "silk"),
    ],
)
def test_parts_that_nothing_refers_to_are_found_by_their_usual_names(parts, filetype, text):
    document = read_office(zipped(parts | CORE), "").document
    assert (document.filetype, document.title, document.text) == (filetype, "Webs", text)


@pytest.mark.parametrize("title", ["Title", "requirements.txt", "2024"])
def test_any_heading_is_a_title_in_markdown(title):
    assert read_markdown(f"# {title}\n\nSome words.".encode(), "").document.title == title


def test_a_few_words_show_a_language_only_by_their_script():
    assert [choose_language("", t) for t in ("Sheet1 Name Price silk", "Привет мир")] == ["", "ru"]


def test_a_document_named_bin_is_read(serve, crawl, found):
    body = Reply(200, {"Content-Type": "application/octet-stream"}, zipped(CELLS))
    site = serve({"/": page("home", "/file.bin"), "/file.bin": body})
    crawl(site.url)
    assert found("silk") == [site / "file.bin"]


def test_a_list_of_identifiers_is_in_no_language():
    names = "Objects Observable Optional OptionalDouble OptionalInt OptionalLong Permission".split()
    assert (
        choose_language(
            "", "\n".join(f"java.util.{name} (implements Serializable)" for name in names * 2)
        )
        == ""
    )
