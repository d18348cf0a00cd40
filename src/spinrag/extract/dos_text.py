"""Recognises code page 437, which DOS used. No browser knows it, but old archives hold it."""

import re

_SAMPLE_BYTES = 32 * 1024
_DRAWING = re.compile(
    rb"([\xb0-\xb2\xc4\xcd\xdb\xdc\xdf])\1{3}"  # lines and shades
    rb"|\xda\xc4\xc4|\xc9\xcd\xcd|\xb0\xb1\xb2\xdb"  # the corner of a box, and a gradient
)
# Its accented letters, where Windows has nothing, or signs that never touch a word's end. What
# stands around one tells it from half a character of Shift_JIS or Big5.
_DOS_LETTER = re.compile(
    rb"(?<![\x80-\xff])[A-Za-z][\x81-\x84\x86-\x89\x8d\xa1\xa2\xa4](?![@-Z\x80-\xe0\xe2-\xff])"
    rb"|[a-z]\x94[a-z]"
)
_OTHER_LETTER = re.compile(
    rb"[a-z][\xe0\xe2-\xff]|[\x80-\xaf\xe0-\xff]{3}"
    rb"|(?:[\x81-\xaf\xe0-\xfe][@-~\x80-\xfe]){3}"  # characters of two bytes
    rb"|[a-z]\x92[a-z]|\s[\x84\x93][A-Za-z]"  # the apostrophe and quotation marks of Windows
)


def is_dos_text(body: bytes) -> bool:
    sample = body[:_SAMPLE_BYTES]
    signs = len(_DRAWING.findall(sample)) + len(_DOS_LETTER.findall(sample))
    return signs > len(_OTHER_LETTER.findall(sample))
