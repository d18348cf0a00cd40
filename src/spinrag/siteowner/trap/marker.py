"""The comment in robots.txt from which an audit and the log check learn where the trap is."""

from spinrag.policy.robots.lexer import lines_of

DEFAULT_PATH = "/spider-trap/"
NOTE = "# spider trap: "


def traps_noted_in(robots_txt: bytes) -> list[str]:
    notes = (line for line in lines_of(robots_txt) if line.startswith(NOTE + "/"))
    return [note.removeprefix(NOTE).strip() for note in notes]
