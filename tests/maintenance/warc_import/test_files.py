"""Tests files that are compressed in other ways, damaged, or no WARC at all."""

import gzip
import json
import zipfile

import pytest

import spinrag
from spinrag.warc.files import WarcSource
from spinrag.warc.responses import DamagedWarcError, WarcResponses
from tests.maintenance.warc_import.warcs import SITE, packed, response

RECORDS = [response(str(number), f"silk {number} " * 9) for number in range(3)]
PLAIN = b"".join(RECORDS)


def read(folder, data):
    """Return the bodies that are read from `data`, and the message about its damage."""
    (folder / "file").write_bytes(data)
    bodies = []
    try:
        for answer in WarcResponses(WarcSource(folder / "file"), folder, 1000):
            with answer.exchange.payload as payload:
                payload.seek(0)
                bodies.append(payload.read())
    except DamagedWarcError as damage:
        return bodies, str(damage)
    return bodies, ""


@pytest.mark.parametrize(
    "data",
    [PLAIN, gzip.compress(PLAIN), packed(*RECORDS) + bytes(99), packed(PLAIN[:50], PLAIN[50:])],
    ids=["plain", "whole", "padded", "split"],
)
def test_the_packing_makes_no_difference(tmp_path, data):
    assert read(tmp_path, data) == ([b"silk %d " % number * 9 for number in range(3)], "")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_wherever_a_file_is_cut_the_records_before_it_are_kept(tmp_path, pack):
    whole, _ = read(tmp_path, PLAIN)
    start, last = pack(RECORDS[0]) + pack(RECORDS[1]), pack(RECORDS[2])
    for length in range(1, len(last) - len(b"\r\n\r\n")):
        bodies, damage = read(tmp_path, start + last[:length])
        assert bodies in (whole[:2], whole)
        assert f"is cut short near byte {len(start) + length:,}" in damage


def test_a_changed_byte_never_gets_into_a_page(tmp_path):
    whole, _ = read(tmp_path, PLAIN)
    first, second, third = map(packed, RECORDS)
    for at in (0, *range(10, len(second))):  # the rest of a gzip header is free
        changed = second[:at] + bytes([second[at] ^ 1]) + second[at + 1 :]
        bodies, damage = read(tmp_path, first + changed + third)
        assert (bodies, bool(damage)) in ((whole[:1], True), (whole[:2], True), (whole, False))


def test_a_wrong_length_is_damage(tmp_path):
    bodies, damage = read(tmp_path, RECORDS[0] + RECORDS[1].replace(b"silk", b"silken"))
    assert len(bodies) == 1
    assert damage.endswith(f"(the last of {SITE}0): a record is longer than its Content-Length")


def test_the_command_says_where_a_file_broke_and_reads_the_next(cli, warc, tmp_path, found):
    (tmp_path / "cut.warc.gz").write_bytes(packed(*RECORDS)[:-40])
    done = cli("import", "cut.warc.gz", warc(response("next", "silk")), "--json")
    assert (done.returncode, json.loads(done.stdout)["indexed"], len(found("silk"))) == (0, 3, 3)
    assert "cut.warc.gz is cut short near byte" in done.stderr


def test_what_is_no_warc_is_refused_before_anything_is_made(collection, warc, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as package:
        package.writestr("notes.txt", "silk")
    contents = {
        "is empty": b"",
        "is not a WARC file": gzip.compress(b"<html>" * 9),
        "is an ARC file": b"filedesc://a.arc 0.0.0.0 20200101 text/plain 76\n",
        "cannot decompress": b"PK\x03\x04 and no more",
    }
    cases = {
        "is a folder": tmp_path,
        "No such file": "nothing",
        "no WARC file in": package.filename,
    }
    for cause, data in contents.items():
        cases[cause] = tmp_path / str(len(cases))
        cases[cause].write_bytes(data)
    for cause, path in cases.items():
        with pytest.raises(spinrag.UsageError, match=cause):
            collection.import_warc(warc(*RECORDS), path)
    assert not collection.path.exists()
