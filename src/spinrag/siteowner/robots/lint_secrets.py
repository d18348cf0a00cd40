"""Finds the rules of a robots.txt that point at a secret, such as a backup or a key.

/admin/, /private/ and /login are on every site, and naming them gives nothing away.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from spinrag.policy.robots.matcher import Rule
from spinrag.siteowner.robots.problem import LintProblem

_SECRET_WORD = re.compile(
    r"(?<![a-z])(?:(?:top|super)?secrets?(?![-_ ]?santa)|confidential|credentials|passwd|passwords"
    r"|(?:db|sql|site)?backups?|(?:db|sql)[-_]?dumps?|(?:private|api|ssh)[-_]?keys?"
    r"|salaries|payroll|unreleased|embargoed|hidden[-_]?admin)(?![a-z])"
)
_SECRET_FILE = re.compile(
    r"(?:/\.(?:git|svn|hg|env|ssh|aws|htpasswd)|/id_(?:rsa|ed25519)|/password\.(?:txt|csv|xlsx?)"
    r"|[^/*]\.(?:sql|sqlite3?|db|mdb|dump|bak|pem|key|p12|pfx|kdbx))(?![\w-])"
)
_PASSWORD_FORM = re.compile(r"forgot|reset|change|recover|lost|/users?/|/accounts?/")
"""Beside a word such as "passwords", these mean a form for visitors."""
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")


def secret_problems(rules: Iterable[Rule]) -> Iterator[LintProblem]:
    seen: set[str] = set()
    for rule in rules:
        if not rule.allow and rule.path not in seen and _looks_secret(rule.path):
            seen.add(rule.path)
            message = "Anyone can read robots.txt, and this points at what looks like a secret."
            remedy = "Take it off the site or put it behind a login, and then remove the rule."
            yield LintProblem("secret-path", rule.line_number, rule.line, message, remedy)


def _looks_secret(path: str) -> bool:
    """Return whether a path looks secret. What follows a wildcard, as in /*.sql$, is ignored."""
    prefix = "/" + _CAMEL_CASE_BOUNDARY.sub("-", unquote(path.partition("*")[0])).lower()
    words = set(_SECRET_WORD.findall(prefix))
    if _PASSWORD_FORM.search(prefix):
        words -= {"passwords", "passwd", "credentials"}
    return bool(words or _SECRET_FILE.search(prefix))
