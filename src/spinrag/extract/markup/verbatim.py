"""An element for Markdown that HTML has no tag for, such as a formula or a footnote's mark."""

from turbohtml import Element, Text

VERBATIM = "_verbatim"
"""No page can have this tag, because the parser only makes tags that start with a letter."""


def verbatim(text: str, markdown: str = "") -> Element:
    """Return an element whose Markdown is not escaped. The caller must have made it safe."""
    return Element(VERBATIM, {"markdown": markdown or text}, [Text(text)])
