"""Reads SubRip subtitles (.srt), so that a search finds what is said in a film."""

import re

from spinrag.extract.charset import decode
from spinrag.extract.documents.builder import DocumentBuilder, Properties
from spinrag.model.document import ParseResult, UnreadableError
from spinrag.model.verdict import Reason

# A cue has a line such as "00:00:01,000 --> 00:00:04,000", and then its text up to a blank line.
CUE = re.compile(r"^[\d:,]+ --> .*\n((?:.+\n?)+)", re.MULTILINE)
TAG = re.compile(r"</?(?:b|i|u|font)\b[^<>]*>")


def read(body: bytes, charset: str) -> ParseResult:
    """Return the subtitles as a document with one paragraph for each cue."""
    cues = CUE.findall(decode(body, charset).replace("\r\n", "\n"))
    if not cues:
        raise UnreadableError("it has no subtitles in it", Reason.BROKEN)
    builder = DocumentBuilder()
    for cue in cues:
        builder.add(TAG.sub("", cue).replace("\n", " "))
    return builder.finish("srt", Properties())
