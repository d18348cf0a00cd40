"""Parses one line of an FTP listing. LIST gives no time zone, so its dates are taken as UTC."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

DAY_SECONDS = 86_400
LEAP_YEARS_APART = 8  # at most

_MONTHS = {
    name: number
    for number, names in enumerate(
        "jan,jän,ene,gen feb,fév,fev mar,mär,mrz,mrt apr,avr,abr may,mai,mei,mag,maj jun,juin,giu"
        " jul,juil,lug aug,aoû,ago sep,set oct,okt,ott,out nov dec,dez,déc,dic".split(),
        start=1,
    )
    for name in names.split(",")
}
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?\S*?(?: ?([ap])m|$| .*)", re.IGNORECASE)

Entry = tuple[bytes, str, int | None, float | None, bytes]
"""It holds the name, type, size, date, and a link's target or else the server's id for it."""

VMS_BLOCK_BYTES = 512

_WORD = rb"[A-Za-z\x80-\xff]{3,12}+\.?+"
_YEAR_OR_TIME = rb"(?:\d\d?:\d\d(?::\d\d(?: \d{4}(?= ))?)?|\d{4}(?:%s)?)" % "年".encode()
_UNIX_DATES = (
    rb"%s +\d\d? +%s" % (_WORD, _YEAR_OR_TIME),
    rb"\d\d?\.? +%s +%s" % (_WORD, _YEAR_OR_TIME),
    rb"\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d(?:\.\d+ [+-]\d{4})?)?",
    rb"\d\d?%s +\d\d?(?:%s)? +%s" % ("月".encode(), "日".encode(), _YEAR_OR_TIME),
)
# Owners and groups may be missing or hold spaces: the first size with a date after it counts.
_UNIX = re.compile(
    rb"([-bcdDflnps])(?:[-a-zA-Z]{9}| (\[)[-A-Z]{8}\])(?:[^ ]*+ ++){1,12}?"
    rb"(?:\d++,)?+(\d{1,18}+) ++(%s) (.+)" % b"|".join(_UNIX_DATES)
)
_UNIX_TYPES = {b"-": "file", b"f": "file", b"d": "folder", b"l": "link"}
_DOS = re.compile(
    rb" {0,4}(\d{2,4}[-/.]\d\d[-/.]\d{2,4} +\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?) +"
    rb"(?:<(DIR|JUNCTION|SYMLINKD)> +|(\d[\d,.]{0,17}) )(.+)"
)
_VMS = re.compile(
    rb"([^\s;]+);\d+\s+(\d{1,15})(?:/\d+)?\s+(\d\d?-[A-Za-z]{3}-\d{4} +\d\d?:\d\d(?::\d\d)?)"
)
_MLSD_LINK = re.compile(rb"type=os\.unix=s(?:ym)?link:?([^;]*)", re.IGNORECASE)
_MLSD_TYPES = {b"file": "file", b"dir": "folder", b"cdir": "", b"pdir": ""}


def parse_mlsd_date(text: bytes) -> float | None:
    """Parse a date as MLSD writes it, such as 20241231235959."""
    try:
        return datetime.fromisoformat(f"{text[:8].decode()}T{text[8:14].decode()}Z").timestamp()
    except ValueError:
        return None


def parse_list_date(text: bytes) -> float | None:
    """Parse a date like `Mar 2 15:13`, `2 Mar 2001`, `2005-04-08 11:22` or `05-26-95 10:57AM`."""
    return _written_date(text, int(time.time() // DAY_SECONDS))


@lru_cache(maxsize=4096)
def _written_date(raw: bytes, today: int) -> float | None:
    text = raw.decode(errors="replace").lower()
    hour = minute = second = 0
    if clock := _CLOCK.search(text):
        hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
        hour = hour % 12 + 12 * (clock[4] == "p") if clock[4] else hour
        text = text[: clock.start()] + " " + "".join(re.findall(r" \d{4}$", clock[0]))
    numbers = [int(number) for number in re.findall(r"[0-9]{1,4}", text)]
    words = re.findall(r"[^\W\d]+", text)
    if month := next(filter(None, (_MONTHS.get(w[:4]) or _MONTHS.get(w[:3]) for w in words)), 0):
        numbers.insert(0, month)
    elif len(numbers) == 3 and numbers[0] > 31:
        numbers.append(numbers.pop(0))
    elif len(numbers) < 2 or (words and "月" not in text):  # a month in an unknown language
        return None
    elif numbers[0] > 12:
        numbers[:2] = numbers[1], numbers[0]

    latest = (today + 2) * DAY_SECONDS  # the server's clock may be a time zone ahead
    this_year = time.gmtime(latest).tm_year
    if len(numbers) < 3:  # ls leaves the year out of a recent date
        years = range(this_year, this_year - LEAP_YEARS_APART - 1, -1)
    elif numbers[2] < 100:
        years = range(2000 + numbers[2], 1899, -100)
    else:
        years, latest = range(numbers[2], numbers[2] + 1), 2**62
    for year in years:
        try:
            moment = datetime(year, numbers[0], numbers[1], hour, minute, second, tzinfo=UTC)
        except (ValueError, IndexError):
            continue
        if moment.timestamp() < latest:
            return moment.timestamp()
    return None


def _number(digits: bytes) -> int | None:
    return int(digits) if digits.isdigit() and len(digits) < 19 else None


def _parse_unix(line: bytes) -> Entry | None:
    """Parse a line of `ls -l` or of NetWare."""
    if not (match := _UNIX.match(line)):
        return None
    letter, is_netware, size, date, name = match.groups()
    type, target = _UNIX_TYPES.get(letter, "special"), b""
    if type == "link":
        name, _, target = name.partition(b" -> ")
    name = name.lstrip(b" ") if is_netware else name
    return name, type, int(size) if type == "file" else None, parse_list_date(date), target


def _parse_dos(line: bytes) -> Entry | None:
    if not (match := _DOS.match(line)):
        return None
    date, folder, size, name = match.groups()
    if folder:
        return name, "folder", None, parse_list_date(date), b""
    return name, "file", int(size.translate(None, b",.")), parse_list_date(date), b""


def _parse_eplf(line: bytes) -> Entry | None:
    """Parse a line of EPLF (https://cr.yp.to/ftp/list/eplf.html)."""
    head, tab, name = line.partition(b"\t")
    if not (tab and head.startswith(b"+")):
        return None
    facts = {fact[:1]: fact[1:] for fact in head[1:].split(b",")}
    type = "folder" if b"/" in facts else "file"
    size = _number(facts.get(b"s", b"")) if type == "file" else None
    return name, type, size, _number(facts.get(b"m", b"")[:11]), facts.get(b"i", b"")


def _parse_vms(line: bytes) -> Entry | None:
    if not (match := _VMS.match(line)):
        return None
    name, blocks, date = match.groups()
    if name.upper().endswith(b".DIR"):
        return name[:-4], "folder", None, parse_list_date(date), b""
    return name, "file", int(blocks) * VMS_BLOCK_BYTES, parse_list_date(date), b""


def _parse_mlsd(line: bytes) -> Entry | None:
    """Parse a line of MLSD (RFC 3659, 7.2). The folder itself and its parent are named `.`."""
    head, space, name = line.partition(b"; ")
    if not space or b"=" not in head.partition(b" ")[0]:
        return None
    facts = {
        key.lower(): value for key, _, value in (fact.partition(b"=") for fact in head.split(b";"))
    }
    type = _MLSD_TYPES.get(facts.get(b"type", b"file").lower(), "special")
    modified = parse_mlsd_date(facts.get(b"modify", b""))
    if type == "special" and (link := _MLSD_LINK.search(head)):
        return name, "link", None, modified, link[1]
    size = _number(facts.get(b"size", b"")) if type == "file" else None
    return name if type else b".", type, size, modified, facts.get(b"unique", b"")


DIALECTS = (_parse_unix, _parse_dos, _parse_eplf, _parse_vms, _parse_mlsd)
