"""Writes a spreadsheet's values as their number formats show them (ECMA-376, part 1, 18.8.31).

The text departs from the screen where that helps a search. Dates and times are ISO 8601. Thousands
separators are left out and a unit is set apart, since the index would split `1,234` into two words
and keep `12kg` as one.
"""

import math
import operator
import re
from contextlib import suppress
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple
from unicodedata import east_asian_width

MAX_CODE_CHARACTERS = 255  # as in Excel; this bounds every loop over a format
ROUNDING_ERROR = Decimal("1e-9")  # a smaller value is what is left of a sum that should be zero
DAY_SECONDS = 86_400
EPOCH_1900 = date(1899, 12, 30)
EPOCH_1904 = date(1904, 1, 1)

# ECMA-376, part 1, 18.8.30. The ids from 27 to 36 and 50 to 58 are East Asian, and later ones Thai.
# The reader's locale chooses the currency sign of 5 to 8, 42 and 44, so they have none here.
BUILT_IN_FORMATS = {
    str(id): code
    for code, ids in {
        "0": (1, 3, 59, 61),
        "0.00": (2, 4, 60, 62),
        "0;(0)": (5, 6, 37, 38),
        "0.00;(0.00)": (7, 8, 39, 40),
        "0;(0);-": (41, 42),
        "0.00;(0.00);-": (43, 44),
        "0%": (9, 67),
        "0.00%": (10, 68),
        "0.00E+00": (11,),
        "##0.0E+0": (48,),
        "# ?/?": (12, 69),
        "# ??/??": (13, 70),
        "yyyy-mm-dd": (*range(14, 18), *range(27, 32), 36, 50, 51, 54, 57, 58, *range(71, 75), 81),
        "yyyy-mm-dd h:mm": (22, 77),
        "h:mm": (18, 20, 32, 75),
        "h:mm:ss": (19, 21, 33, 76),
        "mm:ss": (45, 78),
        "[h]:mm:ss": (46, 79),
        "mm:ss.0": (47, 80),
        # These are times in a Chinese locale and dates in others, so the value has to decide.
        "[<1]h:mm;yyyy-mm-dd": (34, 52, 55),
        "[<1]h:mm:ss;yyyy-mm-dd": (35, 53, 56),
    }.items()
    for id in ids
}

_ARITHMETIC = Context(prec=2000, rounding=ROUND_HALF_UP)  # it holds any float in any format
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}
_PLACEHOLDERS = "0#?"
_LITERAL = "\0"  # it stands for a literal in the pattern of a section, and XML cannot contain it

_TOKEN = re.compile(
    r"""  "(?P<quoted>[^"]*)" | \\(?P<escaped>.) | (?P<padding>[_*].)
        | \[\$(?P<currency>[^\]-]*)[^\]]*\]
        | \[(?P<comparison><[=>]?|>=?|=)\ *(?P<bound>[-+]?[0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?)\ *\]
        | (?P<elapsed>\[(?:h+|m+|s+)\])
        | \[[^\]]*\]  # a colour, or a choice of numerals
        | (?P<general>general|g/標準|g/通用格式|g/표준)
        | (?P<code>am/pm|a/p|e[-+](?=[0\#?])|[a-z]+|.)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL | re.ASCII,
)
# Beside the usual letters, e, g and r are eras, b is the Buddhist year, and aaa is the weekday.
_DATE_WORD = re.compile(r"(?:[ymdhsegrbtz]|aaaa?)+")
_DATE_CODE = re.compile(r"\[?([ymdhsegrba])\1*\]?")
_SECOND_DECIMALS = re.compile(r"(?<=[s\]])[.,](0+)")
# A leading point is the decimal point in `.00`, but not in `Rs.#,##0`.
_NUMBER = re.compile(r"(?:\.(?=[0#?]+(?![0#?.,])))?[0#?](?:.*[0#?])?", re.DOTALL)
_SCALING_COMMAS = re.compile(r"(?<=[0#?]),+(?![0#?,])")
_SCIENTIFIC = re.compile(r"([0#?,]*)\.?([0#?]*)e([-+])([0#?]+)")
_FRACTION = re.compile(r"([0#?][0#?,]*[ \0]+)?[0#?]+ ?/ ?([1-9][0-9]*|[0#?]+)")
_LITERAL_GROUPING = re.compile(r"#+(?:[ ,.'\u2019\xa0\u202f][#0]{2,3})*[ ,.'\u2019\xa0\u202f]##0")


class _Kind(Enum):
    NUMBER = auto()
    DATE = auto()
    GENERAL = auto()
    TEXT = auto()
    LITERAL = auto()


class _Condition(NamedTuple):
    comparison: str
    bound: float

    def holds_for(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.bound))

    @property
    def is_for_negatives(self) -> bool:
        return self.comparison in ("<", "<=", "=") and self.bound <= 0


class NumberFormat:
    """A format code, which has up to four sections: positive, negative, zero and text."""

    def __init__(self, code: str, epoch: date = EPOCH_1900) -> None:
        if not code.strip() or len(code) > MAX_CODE_CHARACTERS:
            code = "General"
        groups: list[list[re.Match[str]]] = [[]]
        for token in _TOKEN.finditer(code.replace(_LITERAL, "")):
            if token["code"] == ";":
                groups.append([])
            else:
                groups[-1].append(token)
        sections = [_Section(tokens, epoch) for tokens in groups[:4]]
        has_text = len(sections) == 4 or sections[-1].kind is _Kind.TEXT
        self._text = sections.pop() if has_text else None
        self._sections = sections
        self.shows_dates = any(section.kind is _Kind.DATE for section in sections)
        if len(sections) > 1 and sections[0].condition is None:
            sections[0].condition = _Condition(">=" if len(sections) == 2 else ">", 0)
            sections[1].condition = sections[1].condition or _Condition("<", 0)
        elif len(sections) == 3:
            sections[1].condition = sections[1].condition or _Condition("<", 0)

    def format_text(self, text: str) -> str:
        return self._text.format_text(text) if self._text and text else text

    def format_number(self, stored: str) -> str:
        """Format a number as a file spells it. What the format cannot show is written plainly."""
        try:
            value = float(stored)
        except ValueError:
            return stored
        if not math.isfinite(value):
            return stored
        # Excel has 15 digits, and stores 0.1 as 0.10000000000000001. A long id keeps all its own.
        number = Decimal(stored if stored.isdecimal() else f"{value:.15g}")
        if section := self._section_for(value):
            with suppress(OverflowError):  # of a date past the year 9999
                if section.kind is _Kind.DATE:
                    return section.format_date(value)
                text = " ".join(section.format_magnitude(number.copy_abs()).split())
                return f"-{text}" if self._needs_minus(section, value, text) else text
        return _plain(number)

    def _section_for(self, value: float) -> "_Section | None":
        for section in self._sections:
            if section.condition is None or section.condition.holds_for(value):
                return section
        return None

    def _needs_minus(self, section: "_Section", value: float, text: str) -> bool:
        """Return False if a section marks negatives itself. A colour is lost, so it is no mark."""
        if value >= 0 or section.kind is _Kind.LITERAL or not re.search("[1-9]", text):
            return False
        if section.condition is None or not section.condition.is_for_negatives:
            return True
        positive = self._section_for(-value)
        return positive is not None and positive.symbols == section.symbols


class _Section:
    """One section of a format, as a pattern of codes with a mark in the place of each literal."""

    def __init__(self, tokens: list[re.Match[str]], epoch: date) -> None:
        self.condition: _Condition | None = None
        self._epoch = epoch
        self._pattern = ""
        self._shown: list[str] = []  # this has the text for each character of the pattern
        has_unknown_word = False
        for token in tokens:
            code = token["code"] or token["elapsed"] or ""
            if token["comparison"]:
                self.condition = _Condition(token["comparison"], float(token["bound"]))
            elif token["general"]:
                self._append("G", [""])
            elif code.lower() in ("am/pm", "a/p"):
                continue
            elif code.isascii() and code.isalpha() and not _DATE_WORD.fullmatch(code.lower()):
                has_unknown_word = True
                self._append(_LITERAL, [code])
            elif code:
                self._append(code.lower() if code.isascii() else _LITERAL, list(code))
            elif token["padding"]:
                self._append(_LITERAL, [" "])
            elif literal := token["quoted"] or token["escaped"] or token["currency"]:
                self._append(_LITERAL, [literal])
        self.kind = self._classify()
        # Neither a name such as `Standard` nor a lone `[Red]` is meant to replace the value.
        is_only_brackets = bool(tokens) and all(token[0].startswith("[") for token in tokens)
        if self.kind is _Kind.LITERAL and (has_unknown_word or is_only_brackets):
            self.kind, self._pattern, self._shown = _Kind.GENERAL, "G", [""]
        self.symbols = re.sub(r"[\s0#?.,]", "", "".join(self._shown))
        self._units = _date_units(self._pattern) if self.kind is _Kind.DATE else ""
        self._shift = 0  # the power of ten by which percent signs and trailing commas scale
        if self.kind is _Kind.NUMBER:
            self._read_separators()

    def _append(self, codes: str, shown: list[str]) -> None:
        self._pattern += codes
        self._shown += shown

    def _classify(self) -> _Kind:
        pattern = _SECOND_DECIMALS.sub("", self._pattern)
        if "G" in pattern:
            return _Kind.GENERAL
        if "@" in pattern:
            return _Kind.TEXT
        # Beside a digit placeholder, a letter is a unit that lacks its quotes, as in `0.0 mm`.
        if re.search("[0#?]", pattern) and not re.search("yy|h:m", pattern):
            return _Kind.NUMBER
        return _Kind.DATE if _DATE_CODE.search(pattern) else _Kind.LITERAL

    def _read_separators(self) -> None:
        """Find the scale of the number, and blank out its thousands separators."""
        commas = sum(map(len, _SCALING_COMMAS.findall(self._pattern)))
        self._shift = 2 * self._pattern.count("%") - 3 * commas
        for run in re.finditer(r"(?<=[0#?]),+", self._pattern):
            self._shown[run.start() : run.end()] = [""] * len(run[0])
        if found := re.search(r"#[#0\0 ']*0", self._pattern):
            if _LITERAL_GROUPING.fullmatch(self._text(*found.span())):  # such as `#\ ###\ ##0`
                for at in range(*found.span()):
                    self._shown[at] = self._shown[at] if self._pattern[at] in "#0" else ""

    def _text(self, start: int = 0, end: int | None = None) -> str:
        return "".join(self._shown[start:end])

    def _surround(self, digits: str, start: int, end: int, is_code: bool = False) -> str:
        """Put `digits` in the place of a part of the pattern. A code like A007 stays whole."""
        before, after = self._text(0, start), self._text(end)
        if not is_code:
            before += " " * _joins_digits(before[-1:])
            after = " " * _joins_digits(after[:1]) + after
        return before + digits + after

    def format_text(self, text: str) -> str:
        if found := re.search("[@G]", self._pattern):
            return self._text(0, found.start()) + text + self._text(found.end())
        return self._text() if self.kind is _Kind.LITERAL else text

    def format_magnitude(self, number: Decimal) -> str:
        if found := re.search("[@G]", self._pattern):
            return self._surround(_plain(number), *found.span())
        if not (span := _NUMBER.search(self._pattern)):
            return self._text()
        scaled = _ARITHMETIC.scaleb(number, self._shift)
        if found := _SCIENTIFIC.search(self._pattern):
            return self._surround(_scientific(scaled, found), *found.span())
        if self._pattern.count("/") == 1 and (found := _FRACTION.search(self._pattern)):
            return self._surround(_fraction(scaled, found), *found.span())
        start, end = span.span()
        point = start + len(span[0].partition(".")[0])
        places = sum(code in _PLACEHOLDERS for code in self._pattern[point:end])
        rounded = _round(scaled, places)
        if not rounded and number >= ROUNDING_ERROR:
            return _plain(number) if self._shift < 0 else self._surround(_plain(scaled), start, end)
        whole, _, decimals = f"{rounded:f}".partition(".")
        digits = self._fill_whole(whole.lstrip("0"), start, point)
        digits += self._fill_decimals(decimals, point, end)
        return self._surround(digits, start, end, is_code=span[0].startswith("00") and not places)

    def _fill_whole(self, digits: str, start: int, end: int) -> str:
        """Fill the placeholders from the right. The first takes all the digits that remain."""
        text = ""
        for at in reversed(range(start, end)):
            if self._pattern[at] in _PLACEHOLDERS:
                text = (digits[-1:] or "0" * (self._pattern[at] == "0")) + text
                digits = digits[:-1]
            else:
                text = self._shown[at] + text
        return digits + text

    def _fill_decimals(self, digits: str, point: int, end: int) -> str:
        text, digits = "", digits.rstrip("0")
        for at in range(point + 1, end):
            if self._pattern[at] in _PLACEHOLDERS:
                text += digits[:1] or "0" * (self._pattern[at] == "0")
                digits = digits[1:]
            else:
                text += self._shown[at]
        return text and f".{text}"

    def format_date(self, days: float) -> str:
        """Write a date, a time of day, both, or an elapsed time."""
        found = _SECOND_DECIMALS.search(self._pattern)
        places = min(len(found[1]), 3) if found else 0
        seconds, part = divmod(round(abs(days) * DAY_SECONDS * 10**places), 10**places)
        decimals = f".{part:0{places}}" if places else ""
        units, sign = self._units, "-" if days < 0 and (seconds or part) else ""
        if elapsed := re.search(r"\[([hms])\1*\]", self._pattern):
            clock = _clock(seconds, elapsed[1], units, width=len(elapsed[0]) - 2)
            return sign + clock + decimals
        if "d" not in units:
            seconds %= DAY_SECONDS
            first = "h" if "h" in units or seconds >= 3600 else "m"
            return sign + _clock(seconds, first, units + "m") + decimals
        day, seconds = divmod(-seconds if sign else seconds, DAY_SECONDS)
        clock = _clock(seconds, "h", units + "m") + decimals if units.strip("d") else ""
        if self._epoch == EPOCH_1900:
            if day == 0:  # Excel shows this as 0 January 1900
                return clock or f"{days:.15g}"
            day += 0 < day < 60  # Excel counts a 29 February 1900, which did not exist
        return f"{self._epoch + timedelta(day)} {clock}".rstrip()


def _date_units(pattern: str) -> str:
    """Return `h`, `m` and `s` for the parts of a time, and `d` for each part of a date."""
    codes = list(_DATE_CODE.finditer(pattern))
    letters = f" {''.join(code[1] for code in codes)} "
    units = ""
    for at, code in enumerate(codes):
        before, letter, after = letters[at], code[1], letters[at + 2]
        # An m is a month, unless it follows hours or comes before seconds.
        is_minutes = letter == "m" and len(code[0]) <= 2 and (before == "h" or after == "s")
        units += letter if letter in "hs" or is_minutes or code[0][0] == "[" else "d"
    return units


def _clock(seconds: int, first: str, units: str, width: int = 2) -> str:
    """Write a time from the unit `first` down to the smallest of `units`."""
    last = max("hms".find(unit) for unit in first + units)
    fields: list[str] = []
    for unit in "hms"["hms".index(first) : last + 1]:
        count, seconds = divmod(seconds, _UNIT_SECONDS[unit])
        fields.append(str(count).zfill(2 if fields else width))
    return ":".join(fields)


def _scientific(number: Decimal, pattern: re.Match[str]) -> str:
    whole, decimals, sign, exponent_digits = pattern.groups()
    step = max(len(whole.replace(",", "")), 1)  # `##0.0E+0` has exponents that 3 divides
    exponent = number.adjusted() // step * step if number else 0
    if _round(_ARITHMETIC.scaleb(number, -exponent), len(decimals)) >= 10**step:
        exponent += step
    mantissa = _round(_ARITHMETIC.scaleb(number, -exponent), len(decimals))
    sign = "-" if exponent < 0 else sign.strip("-")
    return f"{mantissa:f}E{sign}{str(abs(exponent)).zfill(len(exponent_digits))}"


def _fraction(number: Decimal, pattern: re.Match[str]) -> str:
    has_whole, below = pattern.groups()
    if below[0] in _PLACEHOLDERS:
        nearest = Fraction(number).limit_denominator(10 ** min(len(below), 5) - 1)
        numerator, denominator = nearest.as_integer_ratio()
    else:
        numerator, denominator = int(Fraction(number) * int(below) + Fraction(1, 2)), int(below)
    if not numerator:
        return _plain(number) if number >= ROUNDING_ERROR else "0"
    whole, numerator = divmod(numerator, denominator) if has_whole else (0, numerator)
    return f"{whole or ''} {f'{numerator}/{denominator}' if numerator else ''}".strip()


def _round(number: Decimal, places: int) -> Decimal:
    return _ARITHMETIC.quantize(number, Decimal(f"1e-{places}"))


def _plain(number: Decimal) -> str:
    """Write a number as the General format does, with an exponent only if it is extreme."""
    if not number:
        return "0"
    number = _ARITHMETIC.normalize(number)
    return f"{number:f}" if -10 < number.adjusted() < 21 else f"{number:E}"


def _joins_digits(character: str) -> bool:
    """Return whether the index would make one word of this character and a digit beside it."""
    return character.isalpha() and east_asian_width(character) != "W"
