"""Recognises soft 404s: "not found" pages that are served with a success status.

A title or a line counts only if the whole of it, or of a part between separators, is an error
message. That keeps "Room 404" and "How to fix a 404 not found error" apart from "404 | Site".
"""

# ruff: noqa: RUF001 - the messages are in many scripts

import re
from enum import IntEnum
from functools import cache
from urllib.parse import unquote

from spinrag.model.text import without_accents
from spinrag.model.url import is_web
from spinrag.policy.traps.novelty import PageSample

SOFT_404_CHARACTERS = 600  # a longer text is taken for a real page
MAX_TITLE_CHARACTERS = 300  # this is ample for a message and the name of a site
MAX_SITE_NAME_WORDS = 4

# These patterns match text as `_normalise` leaves it: in lower case, without apostrophes, and with
# a space for other punctuation. They lose their accents in the same way. Each language has the
# words for "page", and then those for "not found".
_MESSAGES = {
    "en": (
        "(?:(?:the|this|that) )?(?:requested )?(?:web ?)?(?:page|url)"
        "(?: (?:that )?you(?: are| were|re| have|ve)? (?:looking for|requested))?",
        "(?:was |is )?not found|(?:could ?not|couldnt|can ?not|cant) be found|wasnt found"
        "|(?:does not|doesnt) exist|no longer exists",
    ),
    "nl": (
        "(?:(?:de|deze) )?pagina",
        "(?:is |werd )?niet gevonden|bestaat niet(?: meer)?"
        "|kan niet (?:worden gevonden|gevonden worden)",
    ),
    "de": (
        "(?:(?:die|diese) )?(?:angeforderte |gesuchte )?seite",
        "(?:wurde )?nicht gefunden|(?:konnte|kann) (?:leider )?nicht gefunden werden"
        "|existiert nicht",
    ),
    "fr": ("(?:(?:la|cette) )?page(?: demandée)?", "(?:est )?introuvable|non trouvée?|nexiste pas"),
    "es": (
        "(?:(?:la|esta) )?página",
        "no encontrad[ao]|no se (?:ha encontrado|encontró)|no existe",
    ),
    "pt": ("(?:(?:a|esta) )?página", "não (?:foi )?encontrad[ao]|não existe"),
    "it": ("(?:(?:la|questa) )?pagina", "non (?:è stata )?trovat[ao]|non esiste"),
    "sv": ("sidan", "hittades inte|kunde inte hittas|kan inte hittas|finns inte"),
    "da": ("siden?", "(?:blev )?ikke fundet|findes ikke"),
    "no": ("siden?", "(?:ble )?ikke funnet|finnes ikke"),
    "fi": ("sivua", "ei löy(?:dy|tynyt)"),
    "pl": ("stron[ay]", "nie znaleziono|nie (?:została )?znaleziona|nie istnieje"),
    "cs": ("stránka", "nenalezen[ao]|nebyla nalezena"),
    "hu": ("(?:az )?oldal", "nem található"),
    "ro": ("pagina", "nu a fost găsită|negăsită"),
    "tr": ("sayfa", "bulunamad[ıi]"),
    "el": ("(?:η )?σελίδα", "δεν? βρέθηκε"),
    "ru": ("страница", "не найден[ао]|не существует"),
    "uk": ("сторінк[ау]", "не знайден[ао]"),
    "ar": ("الصفحة", "غير موجودة|لم يتم العثور على"),
    "id": ("halaman|laman", "tidak ditemukan"),
    "vi": ("trang", "không tìm thấy|không tồn tại"),
    "ja": ("(?:お探しの|指定された)?ページ[がは]", "見つかりません(?:でした)?|存在しません"),
    "ko": ("페이지를", "찾을 수 없(?:습니다|음)"),
    "zh": ("(?:[您你]访问的|[该此該])?(?:页面|网页|頁面|網頁)", "未找到|找不到|不存在|没有找到"),
}
_OTHER_PAGE_MESSAGES = (
    "(?:we )?(?:could ?not|couldnt|can ?not|cant) find (?:the|this|that) page"
    "(?: you(?: are| were|re)? looking for)?|no such page|(?:theres|there is) no such page"
    "|there isnt a github pages site here|fant ikke siden"
)
_OTHER_SHORT_MESSAGES = "(?:file|object|document|resource|site|content) not found"
_ERROR = (
    "(?:error|erreur|errore|erro|fehler|fout|fel|fejl|feil|virhe|błąd|chyba|hiba|eroare|hata"
    "|ошибка|помилка|خطأ|エラー|错误|錯誤|오류)"
)
_APOLOGY = (
    "(?:wh?oops|oo+ps|o?ups|oeps|hoppla|uh oh|oh no|(?:were |we are )?sorry(?: but)?|désolé"
    "|lo sentimos|entschuldigung|упс|抱歉)"
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern when it is first used, since that takes a hundredth of a second."""
    return re.compile(without_accents(pattern))


_NOT_FOUND = "|".join(missing for _, missing in _MESSAGES.values())
_PAGE_NOT_FOUND = "|".join(
    f"(?:{page}) ?(?:{missing})|(?:{missing}) ?(?:{page})" for page, missing in _MESSAGES.values()
)
_CODE = f"(?:http )?(?:(?:{_ERROR}|status|code) ?){{0,2}}404(?: ?{_ERROR})?"
_MESSAGE = (
    f"(?:{_APOLOGY} ?)?(?:(?P<code>{_CODE}) ?|{_ERROR} ?)?(?:{_APOLOGY} ?){{0,2}}"
    f"(?:(?P<page>{_PAGE_NOT_FOUND}|{_OTHER_PAGE_MESSAGES})"
    f"|(?P<short>{_NOT_FOUND}|{_OTHER_SHORT_MESSAGES}))?"
    f"(?: ?(?P<last_code>{_CODE}))?"
)
_NAMES_ERROR = rf"(?:\b|http|error|status)404\b|notfound|{_NOT_FOUND}"
_MISSING = re.compile(r"\b404\b|not (?:be )?found|no such|n[o']t exist|niet gevonden", re.I)
# A colon is no separator here, since a subtitle may follow it, as in "Not Found: A Memoir".
_TITLE_SEPARATOR = re.compile(r"\s(?:[-/~<>«»_]|--|::?)\s|[|｜\u2013\u2014·•]|(?<![ -~])[-_]")
_SENTENCE_END = re.compile(r"[.!](?:\s|$)|[。！\n]")
_ECHOED_PATH = re.compile(r"(?:\bat )?(?<!\S)(?:https?:/)?/\S+")


class _Evidence(IntEnum):
    """How clearly some words say that a page is missing."""

    NONE = 0
    NUMBER = 1  # "404", which may be a room or a car
    SHORT = 2  # "Not found" or "Error 404", which may be the name of a film or a term
    CLEAR = 3  # "Page not found" or "404 Not Found"


def says_missing(text: str) -> bool:
    """Return whether a text mentions a missing page anywhere. Alone, that is weak evidence."""
    return _MISSING.search(text) is not None


def is_soft_404(page: PageSample) -> bool:
    """Return whether a page is an error. A page about errors is longer, or says so in its URL."""
    if len(page.text) >= SOFT_404_CHARACTERS:
        return False
    if not is_web(page.url):  # other protocols have no such habit
        return False
    host, _, path = page.url.partition("://")[2].partition("/")
    title, opening = page.title[:MAX_TITLE_CHARACTERS], _rate_opening(page.text)
    if evidence := _rate_title(title, is_confirmed=opening >= _Evidence.SHORT):
        evidence = max(evidence, opening)
    elif opening and _is_site_name(title, host):
        evidence = opening
    # A page that is served like a file is likelier to be real, though static hosts serve theirs so.
    needed = _Evidence.CLEAR if page.is_static else _Evidence.NUMBER
    return evidence >= needed and not _names_error(unquote(path))


def _normalise(text: str) -> str:
    text = re.sub("['\u2019]", "", without_accents(text).lower())
    return re.sub(r"[\W_]+", " ", text).strip()


def _names_error(text: str) -> bool:
    words = _normalise(text)
    return says_missing(words) or _compiled(_NAMES_ERROR).search(words) is not None


def _rate(text: str) -> _Evidence:
    """Rate a text that may be an error message from its first word to its last."""
    words = _normalise(_ECHOED_PATH.sub(" ", text))
    if not (found := _compiled(_MESSAGE).fullmatch(words)):
        return _Evidence.NONE
    has_code = found["code"] or found["last_code"]
    if found["page"] or (found["short"] and has_code):
        return _Evidence.CLEAR
    if words == "404":
        return _Evidence.NUMBER
    return _Evidence.SHORT if found["short"] or has_code else _Evidence.NONE


def _rate_title(title: str, is_confirmed: bool) -> _Evidence:
    """Rate a title by its parts. `is_confirmed` tells that the text opens with a message too."""
    parts = _TITLE_SEPARATOR.split(title)
    ratings = [_rate(part) for part in parts]
    if _Evidence.NUMBER in ratings and _Evidence.SHORT in ratings:  # "404 - Not found"
        return _Evidence.CLEAR
    if _rate(parts[-1].partition(":")[2]) is _Evidence.CLEAR:  # "Site: Page not found"
        return _Evidence.CLEAR
    if max(ratings) is _Evidence.NUMBER and not (ratings[0] or is_confirmed):  # "Peugeot | 404"
        return _Evidence.NONE
    return max(ratings)


def _rate_opening(text: str) -> _Evidence:
    """Rate the first sentence of a text, together with a "404" or an "Oops!" before it."""
    sentences = _SENTENCE_END.split(text, maxsplit=3)[:3]
    evidence = max(_rate(" ".join(sentences[:count])) for count in range(1, len(sentences) + 1))
    if evidence is _Evidence.NUMBER and _normalise(text) != "404":
        return _Evidence.NONE
    return evidence


def _is_site_name(title: str, host: str) -> bool:
    """Return whether a title may be the site's name: it is short, or starts as its host does."""
    if _names_error(title):  # it is no message, so the error is the subject of the page
        return False
    words = _normalise(title).split()
    first_part = _normalise(_TITLE_SEPARATOR.split(title)[0]).replace(" ", "")
    return len(words) <= MAX_SITE_NAME_WORDS or first_part in host.replace("-", "").split(".")
