"""Load the development set of WCXB (Murrough Foley, 2026, CC BY 4.0), and score texts against it.

Its labels were drafted by a model and reviewed by people. The data is not in this repository. The
file has a line of JSON for each page, with the fields of `LabelledPage`, and is packed with xz.
"""

import argparse
import json
import lzma
import re
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.cases import CASES
from tests.support.programs import BenchError

HELD_OUT_ONE_IN = 5


class LabelledPage(NamedTuple):
    url: str
    type: str
    html: bytes
    text: str
    title: str
    author: str
    published: str

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_held_out(self) -> bool:
        """Whole hosts are held out, so that the model has seen no page of the same site."""
        return zlib.crc32(self.host.encode()) % HELD_OUT_ONE_IN == 0


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default = CASES / "extraction" / "wcxb-dev.jsonl.xz"
    parser.add_argument("--data", type=Path, default=default, metavar="FILE", help="the pages")
    parser.add_argument("--pages", type=int, metavar="N", help="take only the first N")


def load(path: Path, limit: int | None = None) -> list[LabelledPage]:
    if not path.is_file():
        raise BenchError(f"{path} is missing; name the labelled pages with --data")
    with lzma.open(path) as file:
        return [
            LabelledPage(**{key: value or "" for key, value in record.items()})._replace(
                html=record["html"].encode(errors="replace")
            )
            for record in map(json.loads, islice(file, limit))
        ]


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def score(found: str, right: str) -> Score:
    """Compare the bags of words. An empty text is right only where nothing is."""
    ours, theirs = Counter(words_of(found)), Counter(words_of(right))
    if not (shared := (ours & theirs).total()):
        return Score(*[float(not ours and not theirs)] * 3)
    precision, recall = shared / ours.total(), shared / theirs.total()
    return Score(precision, recall, 2 * precision * recall / (precision + recall))
