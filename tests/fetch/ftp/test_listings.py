"""Reading listings."""

import time
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinrag.extract.listings.ftp_listing import read_ftp_listing
from spinrag.model.document import UnreadableError
from tests.support import cases

TYPES = {"file": "file", "dir": "folder", "link": "link", "other": "special"}


def items_in(text):
    return read_ftp_listing(text.encode() + b"\r\n", "").items


def test_the_lines_of_six_dialects_are_read():
    for case in cases.load("ftp/list-lines.json"):
        items = items_in(case["line"])
        if case["type"] == "skip":
            assert not items, case["id"]
            continue
        (item,) = items
        assert (item.name, item.type) == (case["name"], TYPES[case["type"]]), case["id"]
        assert case["size"] in (None, item.size), case["id"]
        assert case.get("target") in (None, item.identity), case["id"]
        assert item.modified or case["id"] == "mlsd/7", case["id"]


@pytest.mark.parametrize(
    ("line", "date"),
    [
        ("-rw-r--r-- 1 a b 9 Feb 29  2004 x", "2004-02-29 00:00"),
        ("-rw-r--r-- 1 a b 9 3. Okt 2004 x", "2004-10-03 00:00"),
        ("-rw-r--r-- 1 a b 9 Feb  3 04:05:06 2004 x", "2004-02-03 04:05"),
        ("-rw-r--r-- 1 a b 9 2004-02-03 04:05 x", "2004-02-03 04:05"),
        ("-rw-r--r-- 1 a b 9 2月 3日 2004年 x", "2004-02-03 00:00"),
        ("02-03-99  12:05AM   1,009 x", "1999-02-03 00:05"),
        ("23.02.2004  04:05PM   9 x", "2004-02-23 16:05"),
        ("x;1  1/3  3-FEB-2004 04:05:06 [A] (R,R,R,R)", "2004-02-03 04:05"),
        ("modify=20040203040506.7;type=file; x", "2004-02-03 04:05"),
    ],
)
def test_dates_are_read_as_utc(line, date):
    (item,) = items_in(line)
    assert item.name == "x"
    assert f"{datetime.fromtimestamp(item.modified, UTC):%F %R}" == date


@pytest.mark.parametrize("year", ["1601", "9999"])
def test_a_date_that_not_every_system_can_write_out_is_unknown(year):
    lines = f"modify={year}0101000000;type=file; x\r\n-rw-r--r-- 1 a b 9 Jan  1  {year} y"
    assert [item.modified for item in items_in(lines)] == [None, None]


@pytest.mark.parametrize("days_ago", [0, 100, 300])
def test_a_date_without_a_year_is_the_latest_that_has_passed(days_ago):
    moment = (time.time() - days_ago * 86_400) // 60 * 60
    (item,) = items_in(f"-rw-r--r-- 1 a b 9 {datetime.fromtimestamp(moment, UTC):%b %d %R} x")
    assert item.modified == moment


STARTS = (b"", b"-rw-r--r-- 1 a b 9 Mar 2 2001 ", b"type=dir;modify=", b"+/,m", b"01-01-01 1:")


@given(st.sampled_from(STARTS), st.binary(max_size=40), st.sampled_from([b"", b"; x", b"\t../x"]))
def test_no_line_leads_out_of_its_folder_or_breaks_the_reader(start, middle, end):
    with suppress(UnreadableError):
        for item in read_ftp_listing(start + middle + end, "").items:
            segment = item.href.removeprefix("./").removesuffix("/")
            assert segment not in ("", ".", "..")
            assert not set(segment) & set("/\\?#; \r\n")
