"""Finds the language of a page, as a two-letter code where there is one."""

import re

from turbohtml.detect import detect_language

from spinrag.model.language import TWO_LETTER_CODES

SAMPLE_CHARACTERS = 500
MIN_CONFIDENCE = 0.5
MIN_LATIN_WORDS = 6  # on fewer, a third of the confident guesses are wrong
MIN_WORD_SHARE = 0.5  # of the characters; a list of identifiers is in no language

_WORD = re.compile(r"(?<![\w.])[^\W\d_][^\W\d_A-Z]*(?!\w|\.\w)")
_TAG = re.compile(r"([a-z]{2,3})(?:[-_,]|$)")
_ENGLISH = (" the ", " and ", " with ", " that ", " this ", " which ", " from ", " are ")


def choose_language(declared: str, text: str) -> str:
    """Return the declared language, else the one detected in the text, else nothing."""
    if tag := _TAG.match(declared.strip().lower()):
        return TWO_LETTER_CODES.get(tag[1], tag[1])
    start = max(0, (len(text) - SAMPLE_CHARACTERS) // 2)  # the middle has the least navigation
    sample = text[start : start + SAMPLE_CHARACTERS]
    if sample.count(" the ") >= 3 or sum(word in sample for word in _ENGLISH) >= 3:
        return "en"  # the commonest case, at a twentieth of the detector's cost
    match = detect_language(sample)
    if match.language is None or match.confidence < MIN_CONFIDENCE:
        return ""
    if match.script == "Latin" and not _is_prose(sample):
        return ""
    return TWO_LETTER_CODES.get(match.language, match.language)


def _is_prose(sample: str) -> bool:
    words = _WORD.findall(sample)
    return len(words) >= MIN_LATIN_WORDS and len(" ".join(words)) >= MIN_WORD_SHARE * len(sample)
