"""The page in headless Chromium, found on PATH."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from qpp_search._model.signals import EXPLANATIONS
from qpp_search.reporting import write_report
from tests.support.log_records import record, write_log

MARKUP = [
    "<script>document.title = 'ran'</script>",
    "</script><img src=x onerror=\"document.title = 'ran'\">",
    "<!--<script>",
    "\"'><b>{{ 7 * 7 }} &amp; $x^2$",
    "=1+1",
    "w" * 250,
]


def marked_up(text, hour):
    block = {"reason": {"code": text, "message": text}, "signals": [text, "constructor"]}
    fields = {"index": text, "missing_terms": [text], "query_response_hit_ids": [text]}
    return record(text, 0.85 if hour else 0.1, hour=hour, block=block, **fields)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    typo = {"missing_terms": ["fluter"], "scores": [8, 4, 2], "barcode": [0.25, 0.75]}
    records = [
        *[record("wing fluter", 0.9, signals=["unmatched_terms"], **typo)] * 5,
        *[record("popular", 0.1)] * 1_000,
        *[record("second", 0.1)] * 90,
        *[record(f"rare {n}", 0.2) for n in range(30)],
        *[marked_up(text, hour) for text in MARKUP for hour in (0, 47)],
    ]
    write_report([write_log(folder / "log.jsonl", records)], folder / "report.html")
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as found:
        yield found


@pytest.fixture
def page(browser, report):
    """Fails the test on any console message, script error or request."""
    noticed = []
    with browser.new_page() as page:
        page.on("console", lambda message: noticed.append(message.text))
        page.on("pageerror", lambda error: noticed.append(error))
        page.on("request", lambda request: noticed.append(request.url))
        page.goto(report)
        yield page
        assert page.title() == "Search quality report"
    assert noticed == [report]


def shown(page, section="#queries"):
    return page.locator(f"{section} tbody tr:visible td:first-child").all_text_contents()


def test_sorting(page):
    assert shown(page)[0] == "wing fluter"
    assert page.locator("#queries u").first.text_content() == "fluter"
    searches = page.locator("#queries").get_by_role("button", name="Searches")
    searches.click()
    assert shown(page)[:3] == ["popular", "second", "wing fluter"]
    searches.click()
    assert shown(page)[0] == "rare 0"


def test_filtering_reaches_rows_beyond_the_first_page(page):
    assert len(shown(page)) == 15
    box = page.get_by_label("Filter the queries")
    box.fill("29 RARE")
    assert shown(page) == ["rare 29"]
    box.fill("unmatched")
    assert shown(page) == ["wing fluter"]
    box.fill("")
    page.get_by_role("button", name="Show all 39").click()
    assert len(shown(page)) == 39
    page.get_by_label("Hard only").check()
    assert shown(page) == ["wing fluter", *MARKUP]
    page.get_by_label("Filter the words").fill("flut")
    assert shown(page, "#terms") == ["fluter"]


def test_opening_a_query_draws_its_curve_and_barcode_on_the_axes(page):
    page.get_by_role("button", name="wing fluter").press("Enter")
    dialog = page.get_by_role("dialog")
    assert EXPLANATIONS["unmatched_terms"] in dialog.inner_text()

    def box(selector):
        return page.locator(selector).evaluate("node => node.getBoundingClientRect().toJSON()")

    def tick(figure, label):
        found = box(f"figure:nth-of-type({figure}) text:text-is('{label}')")
        return found["x"] + found["width"] / 2, found["y"] + found["height"] / 2

    curve, bars = box("#detail-curve"), box("#detail-barcode")
    top, bottom = tick(1, "100%")[1], tick(1, "0%")[1]
    assert curve["left"] == pytest.approx(tick(1, "1")[0], abs=3)
    assert curve["top"] == pytest.approx(top, abs=3)
    assert curve["bottom"] == pytest.approx(top + 0.75 * (bottom - top), abs=3)
    zero, one = tick(2, "0.0")[0], tick(2, "1.0")[0]
    assert bars["right"] == pytest.approx(zero + 0.75 * (one - zero), abs=3)
    page.keyboard.press("Escape")
    assert not dialog.is_visible()


def test_markup_stays_text_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for text in MARKUP:
        page.get_by_role("button", name=text, exact=True).click()
        assert page.locator("#detail-text").text_content() == text
        assert page.locator("#detail-missing").text_content()[:100] == text[:100]
        page.get_by_role("button", name="Close").click()
        assert text[:50] in page.locator("#drift").text_content()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
