"""What an office file hides from its reader stays out of its text and its links."""

import docx
import openpyxl
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE

from spinrag.extract.documents.office import read_with_rows
from spinrag.extract.formats import read_office
from tests.support.documents import bare_docx, saved, zipped


def text_and_links(body):
    reading = read_office(body, "")
    return " ".join([*reading.document.text.split(), *(link[0] for link in reading.references)])


def test_hidden_rows_and_columns_are_left_out_and_the_others_stay_aligned():
    file = openpyxl.Workbook()
    sheet = file.active
    for row in (["a", "no", "no", "b", "c"], ["no"], ["no"], [None, "no", None, None, "d"]):
        sheet.append(row)
    sheet["DA1"] = "no"
    sheet.column_dimensions.group("B", "C", hidden=True)
    sheet.column_dimensions["DA"].hidden = sheet.row_dimensions[2].hidden = True
    sheet.row_dimensions.group(3, hidden=True)
    file.create_sheet("Other").append(["e", "f"])
    _, rows = read_with_rows(saved(file.save))
    assert list(rows.values()) == [["a", "b", "c"], ["", "", "d"], ["e", "f"]]


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ('min="2" max="99999999999999" hidden="true"', "a"),
        ('min="1" max="1" width="0" customWidth="1"', "b"),
        ('min="1" max="1" hidden="0"', "a b"),
        ('min="-9" max="-1" hidden="1"', "a b"),
        ('min="x" hidden="1"', "a b"),
    ],
)
def test_any_range_of_columns_is_read(column, text):
    row = '<row><c t="str"><v>a</v></c><c t="str"><v>b</v></c><c r="ZZZ1"/></row>'
    sheet = f"<worksheet><cols><col {column}/></cols>{row}</worksheet>"
    assert text_and_links(zipped({"xl/worksheets/sheet1.xml": sheet})) == text


def test_hidden_slides_and_shapes_are_left_out():
    file = pptx.Presentation()
    for name in ("secret", "shown"):
        slide = file.slides.add_slide(file.slide_layouts[5])
        slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = name, f"{name} notes"
    file.slides[0].element.set("show", "0")
    box, group = slide.shapes.add_textbox(0, 0, 9, 9), slide.shapes.add_group_shape()
    table = slide.shapes.add_table(1, 1, 0, 0, 9, 9)
    box.text = group.shapes.add_textbox(0, 0, 9, 9).text = table.table.cell(0, 0).text = "secret"
    for shape in (box, group, table):
        shape.element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    assert text_and_links(saved(file.save)) == "shown shown notes"


@pytest.mark.parametrize(("hidden", "text"), [(0, "silk"), (1, "")])
def test_a_diagram_is_hidden_with_its_frame(hidden, text):
    frame = f'<nvGraphicFramePr><cNvPr hidden="{hidden}"/></nvGraphicFramePr><relIds dm="a"/>'
    related = '<r><Relationship Id="a" Type="/diagramData" Target="data.xml"/></r>'
    parts = {
        "ppt/slides/slide1.xml": f"<sld><graphicFrame>{frame}</graphicFrame></sld>",
        "ppt/slides/_rels/slide1.xml.rels": related,
        "ppt/slides/data.xml": "<dataModel><p><t>silk</t></p></dataModel>",
    }
    assert text_and_links(zipped(parts)) == text


def test_word_text_is_hidden_directly_or_by_its_styles():
    file = docx.Document()
    file.styles.add_style("Aside", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    file.styles.add_style("Key", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    file.styles.add_style("Answer", WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Key"]
    paragraph = file.add_paragraph("a ")
    paragraph.add_run("secret").font.hidden = True
    paragraph.add_run("secret", "Aside")
    paragraph.add_run("b", "Aside").font.hidden = False
    paragraph = file.add_paragraph("secret", "Answer")
    paragraph.add_run("c ").font.hidden = False
    paragraph.add_run("d", "Aside")  # the second style toggles the first
    file.add_table(1, 1).cell(0, 0).add_paragraph("secret", "Key")
    assert text_and_links(saved(file.save)) == "a b c d"


RUN = "<r><t>silk</t></r>"
VANISH = "<rPr><vanish/></rPr>"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (f"<p><pPr>{VANISH}</pPr>{RUN}</p>", "silk"),
        (f"<p><r><rPr><webHidden/><rPrChange>{VANISH}</rPrChange></rPr><t>a</t></r></p>", "a"),
        (f'<p><pPr><pStyle val="loop"/></pPr><ins>{RUN}</ins></p>', "silk"),
        (f"<tr><trPr><del/></trPr><tc><p>{RUN}</p></tc></tr>", ""),
        (f"<p><del><fldSimple instr='HYPERLINK \"a\"'>{RUN}</fldSimple></del></p>", ""),
        (f"<p><fldSimple instr='HYPERLINK \"a\"'><r>{VANISH}<t>a</t></r></fldSimple></p>", ""),
        (f'<p><r><anchor><docPr hidden="1"/><p>{RUN}</p></anchor></r></p>', ""),
        (f'<p><r><shape style="visibility:hidden"><p>{RUN}</p></shape></r></p>', ""),
    ],
)
def test_word_leaves_out_only_what_is_hidden_or_deleted(body, text):
    styles = '<style styleId="loop"><basedOn val="loop"/></style>'
    assert text_and_links(bare_docx(body, styles=styles)) == text


def test_a_footnote_goes_with_the_text_that_cites_it():
    cite = [f'<footnoteReference id="{n}"/>' for n in range(3)]
    body = f"<p><r>{VANISH}{cite[0]}</r><del><r>{cite[1]}</r></del><r>{cite[2]}</r></p>"
    notes = "".join(f'<footnote id="{n}"><p><t>note{n}</t></p></footnote>' for n in range(3))
    assert text_and_links(bare_docx(body, footnotes=notes)) == "note2"


NOTE_AND_LINK = '<note><note-body><p>no</p></note-body></note><a href="no.html">no</a>'
ODT_STYLES = """<styles>
    <style family="paragraph" name="Key"><text-properties text:display="none"/></style>
    <style family="text" name="Aside"><text-properties text:display="none"/></style>
    <style family="text" name="Key"><text-properties text:display="true"/></style></styles>"""


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (f'<p>a <span style-name="Aside">no{NOTE_AND_LINK}no</span>b</p>', "a b"),
        ('<h style-name="P1">no <span style-name="Key">a</span> no</h>', "a"),
        ('<p style-name="loop">a</p>', "a"),
        ('<p>a <hidden-text condition="ooow:x" is-hidden="true">no</hidden-text>b</p>', "a b"),
        ('<p><hidden-text condition="ooow:x==1">a</hidden-text></p>', "a"),
        ('<p>no<span><hidden-paragraph condition="ooow:1"/></span></p>', ""),
        ('<p>a<hidden-paragraph condition="ooow:1" is-hidden="false"/></p>', "a"),
        ('<section><p>a</p><section text:display="none"><p>no</p></section></section>', "a"),
        ('<section display="condition" condition="x" is-hidden="true"><p>no</p></section>', ""),
        ('<section display="condition" condition="x"><p>a</p></section>', "a"),
        ('<table-row><c><p>a</p><p style-name="Key">no</p></c></table-row>', "a"),
        (f"<tracked-changes><deletion><p>no{NOTE_AND_LINK}</p></deletion></tracked-changes>", ""),
    ],
)
def test_an_odt_leaves_out_only_what_is_hidden_or_deleted(body, text):
    automatic = """<style family="paragraph" name="P1" parent-style-name="Key"/>
        <style family="paragraph" name="loop" parent-style-name="loop"/>"""
    content = f"<content>{automatic}<office:text>{body}</office:text></content>"
    assert text_and_links(zipped({"content.xml": content, "styles.xml": ODT_STYLES})) == text
