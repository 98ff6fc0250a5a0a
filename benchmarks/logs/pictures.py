"""Takes the docs' pictures of a report. Needs Chromium on PATH.

qpp-search demo && python -m benchmarks.logs.pictures qpp-demo/report.html
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def save(png, name):
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 1200}, device_scale_factor=1.25)
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        rows = page.locator("#queries tbody tr")
        top = {"x": 0, "y": 0, "width": 1240, "height": rows.nth(5).bounding_box()["y"]}
        save(page.screenshot(clip=top, full_page=True), "report.png")
        # On a page with a diagnosis, a typo shows the hits before and after its fix.
        typos = rows.filter(has_text="Typos")
        (typos if typos.count() else rows).first.get_by_role("link").click()
        save(page.locator("dialog").screenshot(), "report-query.png")
