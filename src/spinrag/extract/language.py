"""The language of a page, as a two-letter code where there is one."""

import re

from turbohtml.detect import detect_language

SAMPLE_CHARACTERS = 500
MIN_CONFIDENCE = 0.5

_TAG = re.compile(r"([a-z]{2,3})(?:[-_,]|$)")
_ENGLISH = (" the ", " and ", " with ", " that ", " this ", " which ", " from ", " are ")
_CODES = """
    afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da
    deu:de ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy
    ind:id ita:it jav:jv jpn:ja kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr
    mkd:mk mya:my nep:ne nld:nl nob:nb ori:or pan:pa pes:fa pol:pl por:pt ron:ro rus:ru sin:si
    slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr ukr:uk
    urd:ur uzb:uz vie:vi yid:yi zul:zu
"""
_TWO_LETTERS = dict(pair.split(":") for pair in _CODES.split())


def language_of(declared: str, text: str) -> str:
    """What the page declares, else what its text shows, else nothing."""
    if tag := _TAG.match(declared.strip().lower()):
        return _TWO_LETTERS.get(tag[1], tag[1])
    start = max(0, (len(text) - SAMPLE_CHARACTERS) // 2)  # the middle has the least navigation
    sample = text[start : start + SAMPLE_CHARACTERS]
    if sample.count(" the ") >= 3 or sum(word in sample for word in _ENGLISH) >= 3:
        return "en"  # the commonest case, at a twentieth of the detector's cost
    match = detect_language(sample)
    if match.language is None or match.confidence < MIN_CONFIDENCE:
        return ""
    return _TWO_LETTERS.get(match.language, match.language)
