"""The names of languages, for the codes that pages carry."""

_NAMES = dict(
    pair.split(":")
    for pair in """
    ar:Arabic bg:Bulgarian ca:Catalan cs:Czech da:Danish de:German el:Greek en:English es:Spanish
    et:Estonian fa:Persian fi:Finnish fr:French fy:Frisian he:Hebrew hi:Hindi hr:Croatian
    hu:Hungarian id:Indonesian it:Italian ja:Japanese ko:Korean lt:Lithuanian lv:Latvian
    nb:Norwegian nl:Dutch no:Norwegian pl:Polish pt:Portuguese ro:Romanian ru:Russian sk:Slovak
    sl:Slovenian sr:Serbian sv:Swedish ta:Tamil th:Thai tr:Turkish uk:Ukrainian vi:Vietnamese
    zh:Chinese
    """.split()
)


def language_name(code: str) -> str:
    return _NAMES.get(code, code)
