"""What a file says about itself, less what its software filled in."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

_DAY = re.compile(r"(?:D:)?(\d{4})-?(\d\d)-?(\d\d)")  # ISO 8601, or as PDF writes it
_NO_TITLE = re.compile(
    r"""[\W\d_]*
      | \(? (?: untitled(?:\ document|\ presentation|\ spreadsheet)? | no\ title | title | unknown
              | none | anonymous | unspecified | (?:word\ )?document | slide | sheet | book
              | (?:powerpoint[ -])?presentati(?:on|e) | naamloos | dia | blad ) [\W\d_]*
      | microsoft\ (?:word|powerpoint|excel)\ -\ .*
      | .+ \. (?:docx?|rtf|od[tps]|pptx?|xlsx?|pdf|e?ps|dvi|tex|txt|indd|qx[dp]|fm|tmp|jpe?g|tiff?)
      | [a-z]:\\.*""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Properties:
    title: str = ""
    author: str = ""
    description: str = ""
    keywords: str = ""
    language: str = ""
    modified: str = ""
    created: str = ""

    @property
    def day(self) -> str:
        for moment in (self.modified, self.created):
            if found := _DAY.match(moment.strip()):
                with suppress(ValueError):
                    return date(*map(int, found.groups())).isoformat()
        return ""


def is_title(line: str) -> bool:
    """Whether it names a document, unlike "Untitled 1" or "Microsoft Word - draft.doc"."""
    return not _NO_TITLE.fullmatch(line)
