"""The report of `driftline evaluate` in Chromium, which may load nothing but that one file."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from app.cli.evaluation import charts
from app.cli.main import cli
from tests.support.programs import require
from tests.support.streams import tickets

MARKUP = '"\'></script><!--<img src=x onerror="document.title=1">$file'
RED_PIXELS_BY_TENTH = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const { offsetLeft, offsetWidth } = document.querySelector(".u-over");
  const counts = Array(11).fill(0);
  for (let at = 0; at < data.length; at += 4) {
    const tenth = Math.round((10 * (((at / 4) % canvas.width) - offsetLeft)) / offsetWidth);
    if (data[at] > 200 && data[at + 1] < 50 && data[at + 3] > 100) counts[tenth]++;
  }
  return counts;
}"""


@pytest.fixture
def page():
    require("chromium")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True)
        page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert faults == []


def test_the_charts_are_drawn_offline_and_names_stay_text(page, tmp_path):
    file, report = tmp_path / "<b>.jsonl", tmp_path / "report.html"
    file.write_text("\n".join(map(json.dumps, tickets(400, ["ham", "spam"]))))
    specs = "--spec", json.dumps({"name": MARKUP}), "--spec", "auto"
    command = ["evaluate", str(file), *specs, "--report", str(report), "--json"]
    printed = CliRunner().invoke(cli, command, catch_exceptions=False).stdout
    recent = json.loads(printed)["results"][0]["recent_accuracy"]

    page.goto(report.as_uri())
    for title in ("Recent accuracy", "Nonzero weights"):
        expect(page.get_by_role("img", name=title)).to_be_visible()
    legend = page.locator(".u-legend").first
    names = ["rows", f"1 {MARKUP}", "2 auto", "majority", "last label"]
    expect(legend.locator(".u-label")).to_have_text(names)
    expect(legend.locator(".u-value").nth(1)).to_have_text(f"{recent:.1%}")
    assert page.title() == "<b>.jsonl · Driftline"
    assert page.locator("img, b").count() == 0

    page.set_viewport_size({"width": 400, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 400")


def test_a_line_has_gaps_and_dots_for_lone_values_and_drifts(page):
    rows = [1, 2, 4, 6, 7, 8, 9, 10]
    values = [0.8, 0.9, None, 0.85, None, 0.85, None, None]
    chart = charts.chart("", [charts.Series("", rows, values, [4, 8])], {}, as_percent=True)
    page.set_content(f'<body style="--line-0: red">{chart}{charts.assets()}')
    page.wait_for_function(f"({RED_PIXELS_BY_TENTH})(document.querySelector('canvas'))[1]")
    pixels = page.locator("canvas").evaluate(RED_PIXELS_BY_TENTH)
    assert [row for row, count in enumerate(pixels) if count] == [1, 2, 6, 8]
    assert pixels[8] > 2 * pixels[6]
