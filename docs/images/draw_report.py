"""Draws report.png: the skeleton and curves of the squat's report from `rig demo`. It needs Chromium.

rig demo && python docs/images/draw_report.py rig-demo
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH_PX = 1280
MARGIN_PX = 16

report = Path(sys.argv[1], "squat/results/report.html").resolve()
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": WIDTH_PX, "height": 1300})
    page.goto(report.as_uri())
    page.wait_for_selector(".js-plotly-plot .main-svg")
    top = page.locator("h2").first.bounding_box()["y"] - MARGIN_PX
    plot = page.locator(".js-plotly-plot").first.bounding_box()
    clip = {"x": 0, "y": top, "width": WIDTH_PX, "height": plot["y"] + plot["height"] + MARGIN_PX - top}
    page.screenshot(path=Path(__file__).with_name("report.png"), clip=clip)
