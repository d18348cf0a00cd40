"""Deciding which forms may be submitted: only those that are evidently searches.

A list of dangers is never complete, so a form that says nothing about itself is left alone too.
"""

from functools import lru_cache

from spinrag.extensions.forms import keywords
from spinrag.extensions.forms.keywords import normalize
from spinrag.extensions.forms.model import Control, ControlKind, Form
from spinrag.model.text import one_line
from spinrag.model.url import is_web, split

MAX_CONTROLS = 60


@lru_cache(maxsize=256)  # Most forms are on every page of their site.
def vet_form(form: Form) -> tuple[Form, str]:
    """Return the form with the button to press, and the reason not to submit it, or ""."""
    buttons = form.buttons
    searching = (button for button in buttons if keywords.SEARCHING.search(normalize(button.label)))
    pressed = form.with_button(next(searching, buttons[0] if buttons else None))
    if objection := unsafe_reason(pressed):
        return pressed, objection
    for button in buttons:  # A button with its own action or method makes a different form.
        words = _button_words(button)
        is_own = not (button.action or button.method or keywords.SEARCHING.search(words))
        if is_own and keywords.ACTIONS.search(words):
            return pressed, f'it has a button "{button.label or one_line(button.name, 60)}"'
    if len(form.controls) > MAX_CONTROLS + len(buttons):
        return pressed, f"it has more than {MAX_CONTROLS} fields"
    if not (form.boxes or any(menu.options for menu in form.menus)):
        return pressed, "it has no text box or menu"
    return pressed, "" if _is_search(pressed) else "nothing shows that it is a search form"


def unsafe_reason(form: Form) -> str:
    """Return the reason why a form with at most one button is unsafe to submit, or ""."""
    if form.method != "get":
        return f"it is sent by {form.method.upper()}"
    if not is_web(form.action):
        return "it is not sent to a web server"
    if form.is_nofollow:
        return "it says nofollow"
    for control in form.controls:
        if control.kind is ControlKind.PERSONAL:
            return f"it has a field of type {control.type}"
        if _is_personal(control):
            return f'it asks for "{control.label or one_line(control.name, 60)}"'
    path = split(form.action)[1]
    name = path.rstrip("/").rpartition("/")[2]
    words = [_action_word(form.label), _action_word(path), harmful_word(name)]
    button = "" if keywords.NEUTRAL.fullmatch(_button_of(form)) else _button_of(form)
    if not keywords.SEARCHING.search(f"{normalize(name)} {button}"):
        # A search may lie under /posts/, have the class order-2, and give any word as an example.
        texts = (form.label, path, form.heading, *(box.label for box in form.boxes))
        words += map(harmful_word, texts)
        words += (_action_word(menu.label) for menu in form.menus if menu.type == "select")
    words += map(_harmful_word_of, form.controls)
    return next((f'it says "{word}"' for word in words if word), "")


def harmful_word(text: str) -> str:
    """Return the word of a text that suggests a side effect, or ""."""
    text = normalize(text)
    found = keywords.ACTIONS.search(text)
    if not (found or keywords.SEARCHING.search(text) or " by" in text):  # as in "order by"
        found = keywords.TRANSACTIONS.search(text)
    return found[0] if found else ""


def is_harmful_pair(name: str, value: str) -> bool:
    is_command = keywords.COMMANDS.fullmatch(normalize(name))
    return bool(_action_word(name) or (is_command and harmful_word(value)))


def _action_word(text: str) -> str:
    found = keywords.ACTIONS.search(normalize(text))
    return found[0] if found else ""


def _harmful_word_of(control: Control) -> str:
    if control.kind is ControlKind.BUTTON:
        return harmful_word(control.label) or _action_word(_button_words(control))
    if control.kind is ControlKind.BOX:
        return _action_word(control.name)
    values = [*control.values, *(value for value, _ in control.options)]
    if keywords.COMMANDS.fullmatch(normalize(control.name)):
        return next(filter(None, map(harmful_word, values)), "")
    acts = (value for value in control.values if keywords.ACTIONS.fullmatch(normalize(value)))
    label = control.label if control.type == "checkbox" and len(control.options) == 1 else ""
    return _action_word(control.name) or _action_word(label) or next(acts, "")


def _is_personal(control: Control) -> bool:
    if control.kind is ControlKind.BUTTON or control.type in ("radio", "checkbox"):
        return False
    if keywords.PAGE_SIZE.search(normalize(f"{control.name} {control.label}")) and control.options:
        return False
    label = normalize(control.label) if control.kind is ControlKind.BOX else ""
    is_asked = keywords.PERSONAL.search(label) and not keywords.SEARCHING.search(label)
    return bool(is_asked or keywords.PERSONAL.search(normalize(control.name)))


def _is_search(form: Form) -> bool:
    boxes, menus = form.boxes, form.menus
    button = _button_of(form)
    itself = normalize(f"{form.label} {split(form.action)[1]}")
    is_typed = any(box.type == "search" for box in boxes)
    is_named = any(keywords.QUERY_NAMES.fullmatch(box.name.lower()) for box in boxes)
    if keywords.SEARCHING.search(f"{button} {itself}") or (is_typed and is_named):
        return True
    # The other signs are weaker, and do not outweigh a button that we cannot read.
    if button and not (keywords.NEUTRAL.fullmatch(button) or keywords.SHOWING.search(button)):
        return False
    box_words = normalize(" ".join(f"{box.name} {box.label}" for box in boxes))
    if is_typed or is_named or keywords.SEARCHING.search(box_words):
        return True
    is_facet = any(keywords.FACETS.search(normalize(f"{m.name} {m.label}")) for m in menus)
    return bool(keywords.SHOWING.search(f"{button} {itself}")) or (is_facet and not boxes)


def _button_of(form: Form) -> str:
    return " ".join(normalize(button.label) for button in form.buttons)


def _button_words(button: Control) -> str:
    return normalize(" ".join((button.label, button.name, *button.values)))
