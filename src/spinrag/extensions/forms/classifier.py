"""Which forms may be submitted: those that show themselves to be searches, and nothing else.

A list of dangers is never complete, so a form that says nothing about itself is left alone too.
"""

from functools import lru_cache

from spinrag.extensions.forms import keywords
from spinrag.extensions.forms.keywords import plain
from spinrag.extensions.forms.model import Control, Form, Part
from spinrag.model.text import one_line
from spinrag.model.url import is_web, split

MAX_CONTROLS = 60


@lru_cache(maxsize=256)  # most forms stand on every page of their site
def vetted(form: Form) -> tuple[Form, str]:
    """The form with the button to press, and why it must be passed over, if it must."""
    buttons = form.parts(Part.BUTTON)
    searching = (button for button in buttons if keywords.SEARCHING.search(plain(button.label)))
    pressed = form.pressing(next(searching, buttons[0] if buttons else None))
    if objection := danger_in(pressed):
        return pressed, objection
    for button in buttons:  # one that leads elsewhere makes another form of it
        is_own = not (button.action or button.method or keywords.SEARCHING.search(_said(button)))
        if is_own and keywords.ACTING.search(_said(button)):
            return pressed, f'it has a button "{button.label or one_line(button.name, 60)}"'
    if len(form.controls) > MAX_CONTROLS + len(buttons):
        return pressed, f"it has more than {MAX_CONTROLS} fields"
    if not (form.parts(Part.BOX) or any(menu.options for menu in form.parts(Part.MENU))):
        return pressed, "it has no text box or menu"
    return pressed, "" if _is_search(pressed) else "nothing shows that it is a search form"


def danger_in(form: Form) -> str:
    """Of a form with one button at most. Empty if there is none to be seen."""
    if form.method != "get":
        return f"it is sent by {form.method.upper()}"
    if not is_web(form.action):
        return "it is not sent to a web server"
    if form.is_nofollow:
        return "it says nofollow"
    for control in form.controls:
        if control.part is Part.PERSONAL:
            return f"it has a field of type {control.type}"
        if _is_personal(control):
            return f'it asks for "{control.label or one_line(control.name, 60)}"'
    path = split(form.action)[1]
    name, labels = path.rstrip("/").rpartition("/")[2], [box.label for box in form.parts(Part.BOX)]
    words = [_act(form.label), _act(path), harm_in(plain(name))]
    button = "" if keywords.NEUTRAL.fullmatch(_button_of(form)) else _button_of(form)
    if not keywords.SEARCHING.search(f"{plain(name)} {button}"):
        # A search may lie under /posts/, have the class order-2, and give any word as an example.
        words += (harm_in(plain(text)) for text in (form.label, path, form.heading, *labels))
        words += (_act(menu.label) for menu in form.parts(Part.MENU) if menu.type == "select")
    words += map(_harm_of, form.controls)
    return next((f'it says "{word}"' for word in words if word), "")


def harm_in(text: str) -> str:
    """The word that shows a plain text to be about something other than looking."""
    found = keywords.ACTING.search(text)
    if not (found or keywords.SEARCHING.search(text) or " by" in text):  # as in "order by"
        found = keywords.DEALINGS.search(text)
    return found[0] if found else ""


def is_harmful_pair(name: str, value: str) -> bool:
    return bool(_act(name) or (keywords.COMMANDS.fullmatch(plain(name)) and harm_in(plain(value))))


def _act(text: str) -> str:
    found = keywords.ACTING.search(plain(text))
    return found[0] if found else ""


def _harm_of(control: Control) -> str:
    if control.part is Part.BUTTON:
        return harm_in(plain(control.label)) or _act(_said(control))
    if control.part is Part.BOX:
        return _act(control.name)
    values = [*control.values, *(value for value, _ in control.options)]
    if keywords.COMMANDS.fullmatch(plain(control.name)):
        return next(filter(None, (harm_in(plain(value)) for value in values)), "")
    acts = (value for value in control.values if keywords.ACTING.fullmatch(plain(value)))
    label = control.label if control.type == "checkbox" and len(control.options) == 1 else ""
    return _act(control.name) or _act(label) or next(acts, "")


def _is_personal(control: Control) -> bool:
    if control.part is Part.BUTTON or control.type in ("radio", "checkbox"):
        return False
    if keywords.PAGE_SIZE.search(plain(f"{control.name} {control.label}")) and control.options:
        return False
    label = plain(control.label) if control.part is Part.BOX else ""
    is_asked = keywords.PERSONAL.search(label) and not keywords.SEARCHING.search(label)
    return bool(is_asked or keywords.PERSONAL.search(plain(control.name)))


def _is_search(form: Form) -> bool:
    boxes, menus = form.parts(Part.BOX), form.parts(Part.MENU)
    button = _button_of(form)
    itself = plain(f"{form.label} {split(form.action)[1]}")
    is_typed = any(box.type == "search" for box in boxes)
    is_named = any(keywords.QUERY_NAMES.fullmatch(box.name.lower()) for box in boxes)
    if keywords.SEARCHING.search(f"{button} {itself}") or (is_typed and is_named):
        return True
    # The other signs are weaker, and do not outweigh a button that we cannot read.
    if button and not (keywords.NEUTRAL.fullmatch(button) or keywords.SHOWING.search(button)):
        return False
    said = plain(" ".join(f"{box.name} {box.label}" for box in boxes))
    if is_typed or is_named or keywords.SEARCHING.search(said):
        return True
    is_facet = any(keywords.FACETS.search(plain(f"{m.name} {m.label}")) for m in menus)
    return bool(keywords.SHOWING.search(f"{button} {itself}")) or (is_facet and not boxes)


def _button_of(form: Form) -> str:
    return " ".join(plain(button.label) for button in form.parts(Part.BUTTON))


def _said(button: Control) -> str:
    return plain(" ".join((button.label, button.name, *button.values)))
