"""WordPress, MediaWiki and MkDocs, from `make sites`, are crawled cleanly with no options."""

import math

import pytest

from tests.support.cli import skip_or_fail
from tests.support.namespaces import unshare
from tests.support.real_sites import SITES, figures
from tests.support.real_sites.installation import is_installed

SCREEN_COLUMNS, SCREEN_ROWS = 80, 24

# A crawl that runs away should end by its own limit, which also stops the site's servers.
pytestmark = pytest.mark.timeout(figures.MAX_CRAWL_SECONDS + 120)


def require_site(name):
    unshare("--net")  # This skips where there are no namespaces. The site makes its own.
    if not is_installed(SITES[name]):
        message = f"{name} is not installed: run `make sites`"
        skip_or_fail(message)
    return SITES[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wordpress-classic", "mediawiki", "mkdocs"])
def test_every_real_page_is_indexed_in_few_requests_and_search_shows_little_else(name, tmp_path):
    result = figures.measure(require_site(name), tmp_path)
    assert list(result.missed_bounds()) == []
    assert result.trap_warnings == 0


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_audit_of_wordpress_fits_on_a_screen_and_names_its_three_faults(tmp_path):
    site = require_site("wordpress")
    report = figures.run_spinrag(site, "audit", site.seed, *figures.PACE, log=tmp_path / "log")
    rows = sum(math.ceil(len(line) / SCREEN_COLUMNS) or 1 for line in report.splitlines())
    assert rows <= SCREEN_ROWS, report
    assert f"broken-link {site.seed}no-such-page/\n" in report
    assert f"broken-anchor {site.seed}about/#no-such-anchor\n" in report
    assert f"broken-link {site.seed}wp-content/uploads/missing.png\n" in report


def test_the_figures_name_each_bound_that_a_crawl_misses(serve, crawl, collection):
    site = serve(
        {
            "/": '<title>Silk</title><p>Silk is strong. <a href="/draft">Draft</a>',
            "/draft": "<title>Draft</title><p>Some thoughts about silk that nobody finished.",
        }
    )
    home, draft, unlinked = site / "", site / "draft", site / "unlinked"
    crawl(home)

    met = figures.score(collection, {home: "Silk", draft: "Draft"}, requests=7, ending="finished")
    assert list(met.missed_bounds()) == []

    missed = figures.score(collection, {home: "Silk", unlinked: "Egg"}, 8, ending="max-time")
    assert list(missed.missed_bounds()) == [
        "The crawl did not finish, but ended with max-time.",
        f"1 of 2 real pages are not indexed, such as {unlinked}.",
        "There were 4.00 requests for each real page, and the bound is 3.5.",
        "50.0% of the top hits are not real pages, and the bound is 10%. "
        f"The commonest are {draft}.",
    ]
