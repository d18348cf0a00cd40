"""Stems, stop words, accents, and scripts without spaces."""

# ruff: noqa: RUF001

import pytest

from spinrag.search.analysis.analyzers import STEMMED
from tests.support.corpus import article, prose

FORMS = {  # on the page, in the query, and a stop word
    "ar": ("المكتبات", "مكتبة", "في"),
    "da": ("hestene", "hest", "og"),
    "de": ("Häuser", "Haus", "und"),
    "el": ("ανθρώπων", "άνθρωπος", "και"),
    "en": ("connections", "connecting", "the"),
    "es": ("canciones", "canción", "los"),
    "fi": ("taloissa", "talo", "ja"),
    "fr": ("chevaux", "cheval", "les"),
    "hu": ("könyvekben", "könyv", "és"),
    "it": ("ragazzi", "ragazzo", "gli"),
    "nb": ("bilene", "bil", "og"),
    "nl": ("katten", "kat", "het"),
    "nn": ("fjordane", "fjord", "og"),
    "no": ("skogene", "skog", "og"),
    "pt": ("meninas", "menina", "uma"),
    "ro": ("copacilor", "copac", "pentru"),
    "ru": ("книгами", "книга", "и"),
    "sv": ("flickorna", "flicka", "och"),
    "ta": ("புத்தகங்கள்", "புத்தகம்", "இந்த"),
    "tr": ("kitapları", "kitap", "ve"),
}
TEXTS = {
    "english": ("en", "She studies the running of libraries. Close the door. To be or not to be."),
    "dutch": ("nl", "De bomen en huizen bij de scholen geven mogelijkheden door te lopen."),
    "plurals": ("nl", "Fietsen, plaatsen, adressen, dagen en paarden."),
    "permits": ("nl", "Vergunningen aanvragen bij uw gemeente."),
    "chatter": ("nl", "Hoe kan ik het een en het ander, en hoe kan ik dat dan?"),
    "accented": ("fr", "Un café à Besançon, l'été des élèves."),
    "bare": ("en", "A naive resume from Zurich."),
    **{f"filler{n}": ("en", prose(n, 5)) for n in range(3)},  # English is the commonest
    "loose": ("en", "Jalapen\u0303o, \ufb01ligree, tele\u00adscope and ＷＩＤＥ."),
    "street": ("de", "Die Straße nach Köln."),
    "polish": ("pl", "Łódź nad rzeką."),
    "capitals": ("tr", "İSTANBUL IŞIK"),
    "hindi": ("hi", "यह हिन्दी पुस्तक है"),
    "train": ("ja", "東海道新幹線は東京と大阪を結ぶ。"),
    "airport": ("ja", "新しい空港の幹部が路線を発表した。"),
    "north": ("ja", "東北新幹線のコンピューター。"),
    "kyoto": ("ja", "京都の東に猫がいる。Pythonで書く。"),
    "engine": ("zh", "我们开发了一个搜索引擎。"),
    "campus": ("zh", "北京大学的图书馆很大。"),
    "pupils": ("ko", "학생들이 학교에서 한국어를 배웁니다."),
    "thai": ("th", "ฉันชอบกินข้าวผัดมาก"),
}


@pytest.fixture(scope="module")
def find(corpus):
    pages = {name: article(text, lang=lang) for name, (lang, text) in TEXTS.items()}
    for lang, (form, _, stop) in FORMS.items():
        pages[f"{lang}1"] = article(f"{form} {prose(lang, 5)}", lang=lang)
        pages[f"{lang}2"] = article(f"{stop} {prose(stop + lang, 5)}", lang=lang)
    pages["undeclared"] = (
        "<p>De spinnen weven hun webben in de vroege ochtend, wanneer het nog niet zo warm is en"
        " de vliegen nog niet wakker zijn. Daarna wachten ze geduldig op hun prooi."
    )
    return corpus(pages)


@pytest.mark.parametrize("lang", STEMMED)
def test_each_language_has_its_stems_and_its_stop_words(find, lang):
    _, word, stop = FORMS[lang]
    assert find(word) == [f"{lang}1"]
    assert find(f"{stop} {word} lang:{lang}") == [f"{lang}1"]
    assert f"{lang}2" in find(stop)


@pytest.mark.parametrize("word", ["study", "studied", "run", "runs", "library", "closing"])
def test_english_words_are_found_in_any_form(find, word):
    assert find(word) == ["english"]


@pytest.mark.parametrize("word", ["boom", "school", "mogelijkheid", "loop", "huis"])
def test_dutch_words_are_found_in_any_form(find, word):
    assert find(word) == ["dutch"]


@pytest.mark.parametrize("word", ["fiets", "plaats", "adres", "dag", "paard"])
def test_a_dutch_noun_finds_its_plural(find, word):
    assert find(word) == ["plurals"]


def test_a_page_that_names_no_language_is_stemmed_by_what_it_shows(find):
    assert find("spin") == find("vlieg lang:nl") == ["undeclared"]


def test_a_page_is_not_stemmed_as_another_language(find):
    assert find("gestudied") == find("mogelijkhedening") == []


def test_the_stop_words_of_a_question_find_nothing(find):
    assert find("hoe kan ik een vergunning aanvragen?") == ["permits"]
    assert find("what is the library for?") == ["english"]


def test_a_stop_word_of_one_language_is_a_word_in_another(find):
    assert find("door knob") == ["english"]


def test_a_query_of_stop_words_alone_is_still_answered(find):
    assert find("to be or not to be")[0] == "english"
    assert find('"to be or not to be"') == ["english"]


@pytest.mark.parametrize(
    ("name", "queries"),
    [
        ("accented", "cafe CAFÉ cafe\u0301 besancon ete eleve élève l’été"),
        ("bare", "naïve résumé Zürich"),
        ("loose", "jalapeño jalapeno filigree telescope wide"),
        ("street", "strasse Straße koln"),
        ("polish", "lodz ŁÓDŹ"),
        ("capitals", "istanbul ışık"),
        ("hindi", "हिन्दी पुस्तक"),
    ],
)
def test_accents_case_and_ligatures_make_no_difference(find, name, queries):
    assert {query: find(query) for query in queries.split()} == {q: [name] for q in queries.split()}


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("新幹線", "north train"),
        ("東京", "train"),
        ("京都", "kyoto"),
        ("猫", "kyoto"),
        ("python", "kyoto"),
        ("コンピューター", "north"),
        ("ｺﾝﾋﾟｭｰﾀｰ", "north"),
        ("搜索", "engine"),
        ("图书馆", "campus"),
        ("如何开发搜索引擎？", "engine"),
        ("학교", "pupils"),
        ("학교를", "pupils"),
        ("한국어", "pupils"),
        ("ข้าวผัด", "thai"),
        ('"東海道新幹線"', "train"),
        ("+東海道新幹線", "train"),
        ("新幹線 -東海道新幹線", "north"),
        ("新幹線\u3000-大阪", "north"),
    ],
)
def test_words_are_found_in_scripts_without_spaces(find, query, names):
    assert find.all(query) == names


def test_the_whole_of_a_long_word_outranks_a_part(find):
    assert find("東北新幹線") == ["north", "train"]


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("study", "studies"),
        ("boom", "bomen"),
        ("loop", "lopen"),
        ("haus", "Häuser"),
        ("besancon", "Besançon"),
        ("strasse", "Straße"),
        ("huis", "huizen"),
        ("空港", "空港"),
        ("학교", "학교"),
    ],
)
def test_a_match_is_marked_as_the_page_spells_it(find, query, marked):
    assert find.marked(query) == [marked]
