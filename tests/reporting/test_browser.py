"""The page in headless Chromium, found on PATH."""

import csv
import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from qpp_search._model.signals import EXPLANATIONS
from qpp_search.reporting import _listing, write_report
from qpp_search.reporting._diagnosis import CAUSES
from qpp_search.reporting._page import render_page
from tests.reporting.diagnosed import AFTER, BEFORE, MARKUP_TITLE, RARE, diagnosed_summary
from tests.support.log_records import empty_page, record, write_log

pytestmark = pytest.mark.slow

DESKTOP, PHONE = {"width": 1240, "height": 900}, {"width": 360, "height": 740}
MARKUP = [
    "<script>document.title = 'ran'</script>",
    "</script><img src=x onerror=\"document.title = 'ran'\">",
    "<!--<script>",
    "\"'><b>{{ 7 * 7 }} &amp; $x^2$ #a=1&b+%20",
    "=1+1",
    "w" * 250,
]
LONG_IDS = [f"https://example.org/catalogue/{'section/' * 8}item-{rank}" for rank in range(10)]
EMPTY = [f"void {n}" for n in range(6)]

at_both_widths = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])


def marked_up(text, hour):
    block = {"reason": {"code": text, "message": text}, "signals": [text, "constructor"]}
    fields = {"index": text, "missing_terms": [text], "query_response_hit_ids": [text]}
    return record(text, 0.85 if hour else 0.1, hour=hour, block=block, **fields)


def logged_searches():
    fix = {"kind": "spelling", "text": "wing flutter", "field": None, "difficulty": 0.1}
    typo = {"missing_terms": ["fluter"], "scores": [8, 4, 2], "barcode": [0.25, 0.75]}
    typo |= {"block": {"fixes": [fix]}, "query_response_hit_ids": LONG_IDS}
    return [
        *[record("wing fluter", 0.9, signals=["unmatched_terms"], **typo)] * 5,
        *[record("popular", 0.1)] * 200,
        *[record("mended", 0.9 if n < 20 else 0.1, hour=n / 4) for n in range(120)],
        *map(empty_page, EMPTY),
        record("results of no use", 0.9, signals=["no_clear_winner", "scattered_results"]),
        record("cat flap", 0.9, missing_terms=["cat"]),
        *[record(f"location {n}", 0.81) for n in range(500)],
        *[record(f"gizmo {n}", 0.2, missing_terms=["gizmo"]) for n in range(120)],
        record("unlisted"),
        *[marked_up(text, hour) for text in MARKUP for hour in (0, 47, 47)],
    ]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_report([write_log(folder / "log.jsonl", logged_searches())], folder / "log.html")
    for name, from_log in {"diagnosis": True, "list": False}.items():
        page = render_page(diagnosed_summary(folder, from_log))
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
    return {path.stem: path.as_uri() for path in folder.glob("*.html")}


@pytest.fixture(scope="module")
def tab():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as found:
        page = found.new_page(permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(15_000)
        yield page


@pytest.fixture
def visit(tab, pages):
    """Fails the test on any console message, script error or request for something else."""
    noticed = []

    def visit(name="log", size=DESKTOP):
        tab.set_viewport_size(size)
        tab.goto("about:blank")
        tab.goto(pages.get(name, name))
        return tab

    def notice(event):
        if getattr(event, "url", "").partition("#")[0] not in pages.values():
            noticed.append(event)

    tab.emulate_media(media="screen", color_scheme="light")
    for event in ("console", "pageerror", "request"):
        tab.on(event, notice)
    yield visit
    for event in ("console", "pageerror", "request"):
        tab.remove_listener(event, notice)
    assert (tab.title(), noticed) == ("Search quality report", [])


def shown(page, section="#queries"):
    return page.locator(f"{section} tbody tr:visible a").all_text_contents()


def find(page, text):
    page.get_by_label("Filter the queries").fill(text)
    return shown(page)


def follow(page, section, name):
    page.locator(section).get_by_role("link", name=name, exact=True).click()


def status(page):
    return page.locator("#queries output").text_content()


def box(page, selector):
    return page.locator(selector).evaluate("node => node.getBoundingClientRect().toJSON()")


def fits_the_width(page):
    return page.evaluate(
        "[document.documentElement, document.querySelector('dialog')]"
        ".every(node => node.scrollWidth <= node.clientWidth)"
    )


@at_both_widths
def test_the_worst_query_shows_its_fix_then_its_ranked_hits(visit, size):
    page = visit(size=size)
    assert shown(page)[0] == "wing fluter"
    assert page.locator("#queries u").first.text_content() == "fluter"
    follow(page, "#queries", "wing fluter")
    assert page.locator("#detail-action").inner_text() == "Did you mean “wing flutter”?"
    assert page.locator("#detail-before ol li").all_inner_texts() == LONG_IDS
    assert EXPLANATIONS["unmatched_terms"] in page.get_by_role("dialog").inner_text()
    tops = [box(page, f"#detail-{name}")["top"] for name in ("action", "before", "charts")]
    assert tops == sorted(tops)
    assert not page.locator("#detail-barcode").is_visible()
    assert fits_the_width(page)


def test_without_a_fix_a_query_points_to_diagnose(visit):
    page = visit()
    find(page, "cat flap")
    follow(page, "#queries", "cat flap")
    assert "qpp-search diagnose" in page.get_by_role("dialog").inner_text()


def test_the_curve_and_the_barcode_lie_on_their_axes(visit):
    page = visit()
    follow(page, "#queries", "wing fluter")
    page.get_by_text("Score curve and barcode").click()

    def tick(figure, label):
        found = box(page, f"figure:nth-of-type({figure}) span:text-is('{label}')")
        return found["x"] + found["width"] / 2, found["y"] + found["height"] / 2

    curve, bars = box(page, "#detail-curve"), box(page, "#detail-barcode")
    top, bottom = tick(1, "100%")[1], tick(1, "0%")[1]
    assert [curve[edge] for edge in ("left", "right", "top", "bottom")] == pytest.approx(
        [tick(1, "1")[0], tick(1, "3")[0], top, top + 0.75 * (bottom - top)], abs=3
    )
    zero, one = tick(2, "0")[0], tick(2, "1")[0]
    assert bars["right"] == pytest.approx(zero + 0.75 * (one - zero), abs=3)


def test_a_fixed_query_is_marked_with_its_date(visit):
    page = visit()
    assert "mended" not in shown(page)
    follow(page, "#headline", "See 1 fixed query")
    assert shown(page) == ["mended"]
    assert page.locator("#queries .chip").inner_text() == "Fixed on 3 Mar"


def test_a_label_filters_as_a_whole(visit):
    page = visit()
    assert find(page, "No  results") == EMPTY
    assert find(page, "USE result") == ["results of no use"]
    follow(page, "#background", "No results")
    assert shown(page) == EMPTY
    follow(page, "#groups", "Misspelt")
    assert shown(page) == ["wing fluter"]


@at_both_widths
def test_a_word_leads_to_its_queries(visit, size):
    page = visit(size=size)
    assert find(page, "cat") == ["cat flap"]
    follow(page, "#words", "gizmo")
    assert status(page) == "Showing 15 of 120 queries whose top hits lacked “gizmo”."
    assert shown(page)[0] == "gizmo 0"
    assert 0 <= box(page, "#queries")["top"] < 50
    follow(page, "#queries", "Clear the filter")
    find(page, "gizmo")
    assert "15 of 120" in status(page)


def test_a_filter_that_finds_nothing_says_why(visit, pages):
    page = visit()
    assert find(page, "unlisted") == []
    assert re.fullmatch(
        r"No listed query matches “unlisted”\. This page lists the \d+ .* of 638 queries\.",
        status(page),
    )
    page.get_by_label("Filter the words").fill("zzz")
    assert page.locator("#words output").inner_text().endswith("listed words holds “zzz”.")
    visit(pages["log"] + "#query=unlisted")
    assert page.get_by_text("This report does not list the query “unlisted”.").is_visible()


@at_both_widths
def test_the_address_holds_the_query_and_the_filter(visit, size):
    def state():
        dialog = page.locator("dialog[open] h2").all_text_contents()
        return page.get_by_label("Filter the queries").input_value(), len(shown(page)), dialog

    page = visit(size=size)
    page.get_by_label("Filter the queries").press_sequentially("void")
    follow(page, "#queries", "void 3")
    page.get_by_role("button", name="Copy link").click()
    page.get_by_role("button", name="Copied").wait_for()
    link = page.evaluate("navigator.clipboard.readText()")
    page.reload()
    assert state() == ("void", 6, ["void 3"])
    page.go_back()
    assert state() == ("void", 6, [])
    page.go_back()
    assert state() == ("", 15, [])
    visit(link, size)
    assert state() == ("void", 6, ["void 3"])
    page.keyboard.press("Escape")
    page.wait_for_url(re.compile("#find=void$"))
    assert state() == ("void", 6, [])


def test_an_open_query_is_printed_once_and_alone(visit):
    page = visit()
    follow(page, "#queries", "wing fluter")
    page.emulate_media(media="print", color_scheme="dark")
    assert page.locator("body > :visible").evaluate_all("all => all.map(n => n.tagName)") == [
        "DIALOG"
    ]
    assert brightness(page, "dialog") > 200
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) == 1


def test_a_row_can_be_selected_and_the_list_downloaded(visit):
    page = visit()
    row = page.locator("#queries tbody tr").first
    row.locator("td.action").dblclick()
    link = row.get_by_role("link").bounding_box()
    middle = link["y"] + link["height"] / 2
    page.mouse.move(link["x"] + 1, middle)
    page.mouse.down()
    page.mouse.move(link["x"] + link["width"] - 1, middle, steps=3)
    page.mouse.up()
    assert page.evaluate("getSelection().toString()") == "wing fluter"
    assert not page.get_by_role("dialog").is_visible()

    page.get_by_label("Show").select_option("open")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = {each["query"]: each for each in csv.DictReader(file)}
    assert rows["wing fluter"]["action"] == "Did you mean “wing flutter”?"
    assert {"'=1+1", MARKUP[3], "location 400"} <= rows.keys()
    assert "popular" not in rows


def test_the_overview_explains_its_figures(visit):
    text = visit().locator("main").inner_text()
    assert "About 20% is normal" in text
    assert "may add up to more than 100%" in text
    assert "Each bar covers one hour" in text
    assert "Unscored" not in text


def test_the_keyboard_keeps_its_place(visit):
    page = visit()
    find(page, "gizmo")
    page.locator("#queries .more").press("Enter")
    assert page.locator(":focus").text_content() == shown(page)[15] == "gizmo 15"
    page.keyboard.press("Enter")
    assert page.locator(":focus").text_content() == "Close"
    page.keyboard.press("Enter")
    assert page.locator(":focus").text_content() == "gizmo 15"


def test_sorting_and_close_are_in_reach_on_a_phone(visit):
    page = visit(size=PHONE)
    page.get_by_label("Sort by").select_option("Searches")
    assert shown(page)[:3] == ["popular", "mended", "wing fluter"]
    page.locator("#words").get_by_role("button", name="Queries").click()
    assert shown(page, "#words")[0] == "gizmo"
    follow(page, "#queries", "wing fluter")
    assert page.locator("dialog").evaluate("node => (node.scrollTop = 9999, node.scrollTop)") > 0
    assert 0 <= box(page, "#close")["top"] < 50


def brightness(page, selector, part="backgroundColor"):
    colour = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{part}")
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


def test_a_dark_preference_gives_a_dark_page(visit):
    page = visit()
    assert brightness(page, "body") > 200
    page.emulate_media(color_scheme="dark")
    assert max(brightness(page, each) for each in ("body", ".card", "dialog")) < 50
    assert brightness(page, "body", "color") > 200


def test_markup_stays_text_in_links_and_fits_a_phone(visit):
    page = visit(size=PHONE)
    for text in MARKUP:
        follow(page, "#queries", text)
        assert page.locator("#detail-text").text_content() == text
        assert page.locator("#detail-before li").text_content() == text
        assert fits_the_width(page)
        page.get_by_role("button", name="Close").click()
        assert text[:50] in page.locator("#drift").text_content()
    for text in (MARKUP[3], MARKUP[5]):
        follow(page, "#queries", text)
        assert visit(page.url, PHONE).locator("#detail-text").text_content() == text
        page.get_by_role("button", name="Close").click()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_query_without_room_for_its_hits_says_so(visit, pages, folder, monkeypatch):
    monkeypatch.setattr(_listing, "LOG_DETAIL_BYTES", 800)
    log = write_log(folder / "log.jsonl", [record("first", 0.9), record("second", 0.8)])
    write_report([log], folder / "small.html")
    pages["small"] = (folder / "small.html").as_uri()
    for text, has_room in {"first": True, "second": False}.items():
        shown_text = visit(f"{pages['small']}#query={text}").get_by_role("dialog").inner_text()
        assert ("doc-9" in shown_text, "left out" in shown_text) == (has_room, not has_room)
        assert "Boost titles" in shown_text


def test_a_diagnosis_leads_with_its_causes(visit):
    page = visit("diagnosis")
    ranked = [CAUSES[code][0] for code in ("missing_content", "synonym", "typo", "filter")]
    assert page.locator("#groups li a").all_inner_texts() == ranked
    assert "holds text from your documents" in page.locator("header").inner_text()
    assert re.search(r"1 query .* masks\. Skipped 2 queries", page.locator("#groups").inner_text())
    assert shown(page)[:3] == ["aerofoil", "wing fluter", "rivets"]
    follow(page, "#groups", "Missing content")
    assert f"15 of {RARE} queries" in status(page)
    follow(page, "#groups", "Typos")
    assert page.locator("#queries td.action").text_content() == "Typos Offer “wing flutter”."
    page.get_by_label("Show").select_option("open")
    assert (find(page, "fine now"), find(page, "email")) == ([], ["mail [email]"])


@at_both_widths
def test_a_finding_shows_the_titles_before_and_after(visit, size):
    page = visit("diagnosis", size)
    follow(page, "#queries", "wing fluter")
    assert page.locator("#detail-before bdi").all_inner_texts() == [hit.title for hit in BEFORE]
    titles = page.locator("#detail-after bdi").all_inner_texts()
    assert (titles[0], len(titles)) == (MARKUP_TITLE, len(AFTER))
    assert "Searching for “wing flutter”" in page.locator("#detail-after").inner_text()
    before, after = box(page, "#detail-before"), box(page, "#detail-after")
    if size == PHONE:
        assert after["top"] >= before["bottom"]
    else:
        assert (after["top"], after["left"] > before["right"]) == (before["top"], True)
    assert fits_the_width(page)


@pytest.mark.parametrize(("name", "has_times"), [("diagnosis", True), ("list", False)])
def test_only_a_diagnosis_of_a_log_tells_of_time(visit, name, has_times):
    page = visit(name)
    find(page, "mended")
    follow(page, "#queries", "mended")
    text = page.locator("body").inner_text()
    phrases = ["Mar", "UTC", "Last seen", "Fixed", "latest", "Time to score", " ms"]
    assert [phrase for phrase in phrases if phrase in text] == phrases * has_times
    assert bool(page.locator(".over-time").count()) == has_times
