"""Recognising code page 437, in which DOS wrote. No browser knows it, but old archives do."""

import re

_SAMPLE_BYTES = 32 * 1024
_DRAWING = re.compile(rb"([\xb0-\xb2\xc4\xcd\xdb\xdc\xdf])\1{3}")  # lines and shades
# Its accented letters, where Windows has nothing, or signs that never touch a word's end.
_DOS_LETTER = re.compile(rb"[A-Za-z][\x81-\x84\x86-\x89\x8d\xa1\xa2\xa4]|[a-z]\x94[a-z]")
_OTHER_LETTER = re.compile(rb"[a-z][\xe0\xe2-\xff]|[\x80-\xaf\xe0-\xff]{3}")


def is_dos_text(body: bytes) -> bool:
    sample = body[:_SAMPLE_BYTES]
    signs = len(_DRAWING.findall(sample)) + len(_DOS_LETTER.findall(sample))
    return signs > len(_OTHER_LETTER.findall(sample))
