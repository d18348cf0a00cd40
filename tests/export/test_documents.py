"""Crawled office files as Markdown and chunks."""

from io import BytesIO

import docx
import pytest
import xlsxwriter

from tests.support.documents import saved, word, zipped
from tests.support.servers.http import Reply

TABLE = "| Name | Legs | Unit price |\n| --- | --- | --- |\n| Orb\\|weaver |  | \\<b>12 |"
ROWS = [("Name", "Legs", "Unit price"), ("Orb|weaver", "", "<b>12")]


def docx_table() -> bytes:
    file = docx.Document()
    file.add_heading("Stock")
    table = file.add_table(2, 3)
    table.cell(1, 0).merge(table.cell(1, 1))
    for row, texts in enumerate(ROWS):
        for column, text in enumerate(texts):
            if text:
                table.cell(row, column).text = text
    return saved(file.save)


def xlsx_table() -> bytes:
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        sheet = book.add_worksheet("Stock")
        for row, texts in enumerate(ROWS):
            sheet.write_row(row, 2, texts)
    return file.getvalue()


def odt_table() -> bytes:
    rows = """<table-row><c>Name</c><c>Legs</c><c>Unit price</c></table-row><table-row>
        <c number-columns-repeated="2">Orb|weaver</c><c>&lt;b>12</c></table-row>"""
    return zipped({"content.xml": f"<office:text><h>Stock</h>{rows}</office:text>"})


@pytest.fixture
def crawl_file(serve, crawl):
    return lambda body: crawl(serve({"/": Reply(200, {}, body)}).url)


@pytest.mark.parametrize("make", [docx_table, xlsx_table, odt_table])
def test_a_table_stays_a_table_with_each_cell_in_its_column(crawl_file, collection, make):
    crawl_file(make())
    [chunk] = collection.chunks()
    assert chunk.text == f"# Stock\n\n{TABLE}"
    assert chunk.text in collection.markdown(chunk.url)


def test_an_output_named_md_is_one_file_of_markdown(crawl_file, collection, tmp_path):
    crawl_file(word("Dragline silk"))
    collection.export_to(tmp_path / "all.md")
    assert (tmp_path / "all.md").read_text().endswith("---\n\nDragline silk\n\n")
