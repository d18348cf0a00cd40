"""The forms that were met, each once, and which of them are at work."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict

from spinrag.extensions.forms.classifier import vetted
from spinrag.extensions.forms.form_crawler import FormCrawler
from spinrag.extensions.forms.inputs import boxes_of, identity_of, menus_of, readied
from spinrag.extensions.forms.model import Form, Part
from spinrag.extensions.forms.pagination import address_of, lists_results
from spinrag.extensions.forms.state import Memory, digest
from spinrag.extensions.forms.stats import FormStats
from spinrag.model.job import Job
from spinrag.model.url import host_of, origin_of

MAX_FORMS = 2_000  # that are at work or done, and as many that were passed over
MAX_HOST_FORMS = 50  # likewise
MAX_BARREN_LIKES = 2
ASKED_URLS = 200_000


class FormRegistry:
    """Forms that differ only in their URL are likes, and take turns.

    They may search ten collections, or be one form without an action on a thousand pages.
    """

    def __init__(self, saved: Mapping[str, str]) -> None:
        self.asked = Memory("asked", saved, ASKED_URLS)
        self.harvests: dict[str, FormCrawler] = {}
        self.on_host: dict[str, list[FormCrawler]] = {}
        self._at: dict[str, list[FormCrawler]] = {}
        self._likes: dict[str, list[FormCrawler]] = {}
        self._touched: set[str] = set()
        self._passed: dict[str, FormStats] = {}
        self._passed_on = Counter[str]()
        keys = (name.removeprefix("form/") for name in saved if name.startswith("form/"))
        for key in keys:
            if f"work/{key}" in saved:
                self._enter(FormCrawler.restore(key, saved, self.asked))
            else:
                self._pass_over(key, FormStats(**json.loads(saved[f"form/{key}"])))
        self._touched.clear()

    def unsaved(self) -> dict[str, str]:
        parts = self.asked.unsaved()
        for key in self._touched:
            if key in self.harvests:
                parts |= self.harvests[key].unsaved()
            else:
                parts[f"form/{key}"] = json.dumps(asdict(self._passed[key]))
        self._touched.clear()
        return parts

    def touch(self, harvest: FormCrawler) -> None:
        self._touched.add(harvest.key)

    def meet(self, found: Form, page: Job, bar: str) -> FormCrawler | None:
        """Gives its harvest, if it is new. `bar` is what the page has against its forms."""
        form, objection = vetted(found)
        if not (objection or bar):
            form = readied(form)
            objection = "" if boxes_of(form) or menus_of(form) else "it only sorts or sizes a list"
        if objection or bar:
            names = [c.name[:60] for c in form.controls if c.name and c.type != "hidden"][:10]
            key = f"{digest(f'{origin_of(page.url)} {names} {objection or bar}'):x}"
            self._pass_over(
                key, FormStats(form.action, page.url, names, page.seed, objection or bar)
            )
            return None
        inputs, place = identity_of(form)
        key = f"{digest(f'{origin_of(form.action)} {inputs}'):x}-{digest(place):x}"
        if key in self.harvests:
            self.extend(self.harvests[key], found)
            return None
        is_crowded = len(self.on_host.get(host_of(form.action), ())) >= MAX_HOST_FORMS
        if is_crowded or len(self.harvests) >= MAX_FORMS:
            return None
        tally = FormStats(
            form.action, page.url, [], page.seed, page_id=page.id, page_depth=page.depth
        )
        return self._enter(FormCrawler(key, form, tally, self.asked))

    def extend(self, harvest: FormCrawler, found: Form) -> None:
        """Take a longer version of the same form in its place."""
        form, objection = vetted(found)
        if objection or _choices(form) <= _choices(harvest.form):
            return
        form = readied(form)
        is_longer = _choices(form) > _choices(harvest.form)
        if is_longer and identity_of(form) == identity_of(harvest.form):
            harvest.adopt(form)
            self.touch(harvest)

    def listing(self, url: str) -> FormCrawler | None:
        """The form whose results are at `url`."""
        there = self._at.get(address_of(url), ()) if "?" in url else ()
        return next((harvest for harvest in there if lists_results(url, harvest.form)), None)

    def has_turn(self, harvest: FormCrawler) -> bool:
        if harvest.tally.issued:
            return True
        begun = [like.tally for like in self._likes[_family(harvest)] if like.tally.issued]
        is_hopeless = sum(not tally.records for tally in begun) >= MAX_BARREN_LIKES
        return not is_hopeless and all(tally.end for tally in begun)

    def _enter(self, harvest: FormCrawler) -> FormCrawler:
        self.harvests[harvest.key] = harvest
        self.on_host.setdefault(host_of(harvest.form.action), []).append(harvest)
        self._at.setdefault(address_of(harvest.form.action), []).append(harvest)
        self._likes.setdefault(_family(harvest), []).append(harvest)
        self.touch(harvest)
        return harvest

    def _pass_over(self, key: str, tally: FormStats) -> None:
        host = host_of(tally.page)
        has_room = len(self._passed) < MAX_FORMS and self._passed_on[host] < MAX_HOST_FORMS
        if has_room and key not in self._passed:
            self._passed[key] = tally
            self._passed_on[host] += 1
            self._touched.add(key)


def _family(harvest: FormCrawler) -> str:
    return harvest.key.partition("-")[0]


def _choices(form: Form) -> int:
    return len(form.parts(Part.BOX)) + len(form.parts(Part.MENU))
