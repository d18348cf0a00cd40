"""Groups the elements of HTML by what they mean for the text of a page."""

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CELLS = ("td", "th", "button", "option")
"""These elements stand side by side on a line."""
PREFORMATTED = ("pre", "listing", "xmp")

RARE_BLOCKS = tuple(
    "table caption tr center form fieldset legend dialog dir hgroup search marquee".split()
)
"""turbohtml runs these blocks into their neighbours or, in a table, pads them to any size."""

BLOCKS = (
    *RARE_BLOCKS,
    *HEADINGS,
    *"""address article aside blockquote br dd details div dl dt figcaption figure footer header hr
    li listing main menu nav ol p pre section summary ul xmp""".split(),
)

NEVER_SHOWN = ("script", "style", "svg", "iframe", "noembed", "select", "datalist", "textarea")
NAVIGATION_ROLES = ("navigation", "banner", "contentinfo", "search")
