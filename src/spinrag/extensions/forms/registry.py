"""The forms of one host, and which of them are being submitted."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from spinrag.extensions.forms.classifier import vet_form
from spinrag.extensions.forms.form_crawler import FormCrawler
from spinrag.extensions.forms.inputs import boxes_of, identity_of, menus_of, prepare_form
from spinrag.extensions.forms.model import Form
from spinrag.extensions.forms.pagination import address_of
from spinrag.extensions.forms.state import DigestSet, digest
from spinrag.extensions.forms.stats import FormStats
from spinrag.model.job import Job
from spinrag.model.url import origin_of

MAX_HOST_FORMS = 50  # This limits the crawled forms, and separately the rejected ones.
MAX_UNPRODUCTIVE_IN_FAMILY = 2


class FormRegistry:
    """Holds each form once. Those that differ only in their URL are a family, and take turns.

    They may search ten collections, or be one form without an action on a thousand pages.
    """

    def __init__(self, saved: Mapping[str, str], requested: DigestSet) -> None:
        self.requested = requested
        self.crawlers: dict[str, FormCrawler] = {}
        """These are the forms that this host submits, or has yet to hand over."""
        self._handed_over: dict[str, FormCrawler] = {}
        self._by_address: dict[str, list[FormCrawler]] = {}
        self._changed: set[str] = set()
        self._rejected: dict[str, FormStats] = {}
        keys = (name.removeprefix("form/") for name in saved if name.startswith("form/"))
        for key in keys:
            if f"work/{key}" in saved:
                self._add_crawler(FormCrawler.restore(key, saved, self.requested))
            else:
                self._add_rejected(key, FormStats(**json.loads(saved[f"form/{key}"])))
        self._changed.clear()

    def checkpoint(self) -> dict[str, str]:
        parts = self.requested.checkpoint()
        for key in self._changed:
            if crawler := self.crawlers.get(key) or self._handed_over.get(key):
                parts |= crawler.checkpoint()
            else:
                parts[f"form/{key}"] = json.dumps(asdict(self._rejected[key]))
        self._changed.clear()
        return parts

    def mark_changed(self, crawler: FormCrawler) -> None:
        self._changed.add(crawler.key)

    def register(self, found: Form, page: Job, page_objection: str) -> FormCrawler | None:
        """Return a crawler for a form if it is new and safe. `page_objection` rejects it anyway."""
        form, objection = vet_form(found)
        objection = objection or page_objection
        if not objection:
            form = prepare_form(form)
            objection = "" if boxes_of(form) or menus_of(form) else "it only sorts or sizes a list"
        if objection:
            names = [c.name[:60] for c in form.controls if c.name and c.type != "hidden"][:10]
            key = f"{digest(f'{origin_of(page.url)} {names} {objection}'):x}"
            self._add_rejected(key, FormStats(form.action, page.url, names, page.seed, objection))
            return None
        inputs, place = identity_of(form)
        key = f"{digest(f'{origin_of(form.action)} {inputs}'):x}-{digest(place):x}"
        if key in self.crawlers:
            self.extend(self.crawlers[key], found)
            return None
        if key in self._handed_over or self._is_full:
            return None
        stats = FormStats(
            form.action, page.url, [], page.seed, page_id=page.id, page_depth=page.depth
        )
        return self._add_crawler(FormCrawler(key, form, stats, self.requested))

    def hand_over(self, crawler: FormCrawler) -> dict[str, str]:
        """Stop submitting a form here, and return its state for the host that answers it."""
        state = crawler.whole_state()
        crawler.stats.is_handed_over = True
        self._add_crawler(crawler)
        return state

    def take_over(self, key: str, state: Mapping[str, str]) -> FormCrawler | None:
        """Return a crawler for a form from another host, unless it has begun here already."""
        known = self.crawlers.get(key)
        if known.stats.issued if known else self._is_full and key not in self._handed_over:
            return None
        crawler = FormCrawler.restore(key, state, self.requested)
        crawler.mark_unsaved()
        return self._add_crawler(crawler)

    @property
    def _is_full(self) -> bool:
        return len(self.crawlers) + len(self._handed_over) >= MAX_HOST_FORMS

    def extend(self, crawler: FormCrawler, found: Form) -> None:
        """Replace a crawler's form with a version of it that has more inputs."""
        form, objection = vet_form(found)
        if objection or _count_inputs(form) <= _count_inputs(crawler.form):
            return
        form = prepare_form(form)
        is_longer = _count_inputs(form) > _count_inputs(crawler.form)
        if is_longer and identity_of(form) == identity_of(crawler.form):
            crawler.set_form(form)
            self.mark_changed(crawler)

    def crawler_for_list(self, url: str) -> FormCrawler | None:
        """Return the crawler of the form whose results are at `url`."""
        there = self._by_address.get(address_of(url), ()) if "?" in url else ()
        return next((crawler for crawler in there if crawler.is_list(url)), None)

    def has_turn(self, crawler: FormCrawler) -> bool:
        if crawler.stats.issued:
            return True
        family = (one for one in self.crawlers.values() if _family(one) == _family(crawler))
        begun = [other.stats for other in family if other.stats.issued]
        is_hopeless = sum(not stats.records for stats in begun) >= MAX_UNPRODUCTIVE_IN_FAMILY
        return not is_hopeless and all(stats.end for stats in begun)

    def _add_crawler(self, crawler: FormCrawler) -> FormCrawler:
        """Add a crawler, in the place of any with the same key."""
        self.crawlers.pop(crawler.key, None)
        self._handed_over.pop(crawler.key, None)
        group = self._handed_over if crawler.stats.is_handed_over else self.crawlers
        group[crawler.key] = crawler
        self._by_address.clear()
        for one in self.crawlers.values():
            self._by_address.setdefault(address_of(one.form.action), []).append(one)
        self.mark_changed(crawler)
        return crawler

    def _add_rejected(self, key: str, stats: FormStats) -> None:
        if len(self._rejected) < MAX_HOST_FORMS and key not in self._rejected:
            self._rejected[key] = stats
            self._changed.add(key)


def _family(crawler: FormCrawler) -> str:
    return crawler.key.partition("-")[0]


def _count_inputs(form: Form) -> int:
    return len(form.boxes) + len(form.menus)
