"""The dashboard and the API's page in Chromium, which may reach nothing but this test's server."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.processes import DriftlineServer
from driftline import Client
from tests.support.programs import require
from tests.support.streams import labelled_items, tickets

MARKUP = '<img src=x onerror="document.title=1">'
expect.set_options(timeout=20_000)


@pytest.fixture
def page():
    """For each test, since Playwright holds the thread's event loop while it runs."""
    require("chromium")
    faults = []

    def only_loopback(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route("**/*", only_loopback)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        yield page
    assert faults == []


@pytest.fixture
def client(sqlite_server):
    with Client(sqlite_server.url) as client:
        yield client


def test_a_new_user_gives_a_key_and_sees_a_model_appear_by_keyboard(page, tmp_path):
    with (
        DriftlineServer(tmp_path, api_keys="boss:admin,guest:read") as server,
        Client(server.url, api_key="boss") as client,
    ):
        page.goto(server.url)
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_contain_text("not one of the server's")
        page.keyboard.type("guest\n")
        expect(page.locator("#empty")).to_contain_text(f"curl -X PUT {server.url}/models/spam")

        for name in ("a+b@example.org", "b"):
            client.create_model(name)
        expect(page.locator("#name")).to_have_text("a+b@example.org")
        page.get_by_role("link", name=re.compile("^b")).focus()
        client.feedback("b", text="x", label=1)
        expect(page.locator(":focus")).to_contain_text("1 label")
        page.keyboard.press("Enter")
        expect(page.locator("#name")).to_have_text("b")
        page.get_by_label("Text").fill("x")
        page.get_by_role("button", name="Predict").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("lacks the scope 'predict'")

        page.get_by_placeholder("From this name on").fill("b")
        expect(page.locator("#models li")).to_have_count(1)
        server.kill()
        expect(page.get_by_role("alert")).to_have_text("The server does not answer.")


def test_charts_follow_a_model_and_mark_its_drift(page, sqlite_server, client, name):
    def drift_pixels():
        return page.locator("#accuracy canvas").evaluate(
            """canvas => {
                const { width, height } = canvas;
                const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
                return data.filter((red, i) => i % 4 == 0 && red > 200 && data[i + 1] < 60).length;
            }"""
        )

    items, other = labelled_items(1000, flip_every=500), f"{name}.other"
    for model in (name, other):
        client.create_model(model, {"window": 100})
        client.feedback_batch(model, items[:500])
    page.goto(f"{sqlite_server.url}/#model={name}")
    expect(page.locator("#events")).to_have_text("None yet.")
    assert drift_pixels() == 0

    client.feedback_batch(name, items[500:])
    accuracy = f"{client.stats(name)['window']['accuracy']:.1%}"
    expect(page.locator("#accuracy")).to_have_attribute(
        "aria-label", re.compile(f"{name} {accuracy}")
    )
    expect(page.locator("#events")).to_contain_text("drift (auto)")
    assert drift_pixels() > 100

    page.get_by_placeholder("From this name on").fill(name)
    page.get_by_label(f"Overlay {other}").press("Space")
    expect(page.locator("#size .u-legend")).to_contain_text(other)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")


def test_charts_end_on_the_model_as_a_rollback_left_it(page, sqlite_server, client, name):
    client.create_model(name, {"learner": {"kind": "gd_lc"}})
    client.feedback(name, text="one", label=1)
    client.create_checkpoint(name, "small")
    client.feedback(name, text="two three four", label=1)
    client.roll_back(name, "small")
    page.goto(f"{sqlite_server.url}/#model={name}")
    expect(page.locator("#size")).to_have_attribute("aria-label", f"Now: {name} 1")


def test_users_text_stays_text_and_fits_a_phone(page, sqlite_server, client, name):
    classes = [MARKUP, "__proto__", "long" * 60]
    client.create_model(name, {"classes": classes})
    client.feedback_batch(name, tickets(30, classes))
    client.feedback_batch(name, [{"features": {MARKUP: 1}, "label": MARKUP}] * 20)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{sqlite_server.url}/#model={name}")
    expect(page.locator("#for tbody")).to_contain_text(MARKUP)
    expect(page.locator("#classes tbody tr")).to_have_count(3)

    page.get_by_label("Features, as JSON").fill('{"a": 1e999}')
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text('The number of "a" is too large.')
    page.get_by_label("Features, as JSON").fill(json.dumps({MARKUP: 1}))
    page.keyboard.press("Enter")
    expect(page.locator("#verdict strong")).to_have_text(MARKUP)
    expect(page.locator("#reasons")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="__proto__").click()
    expect(page.get_by_role("status")).to_have_text("Learned as __proto__.")
    assert client.stats(name)["labels"] == 51


def test_many_classes_are_abridged_and_any_can_be_taught(page, sqlite_server, client, name):
    client.create_model(name, {"classes": [*range(120)]})
    client.feedback(name, text="x", label=119)
    page.goto(f"{sqlite_server.url}/#model={name}")
    expect(page.locator("#classes tbody td").first).to_have_text("119")
    expect(page.locator("#classes tbody tr").last).to_have_text("and 20 more")
    page.get_by_label("Text").fill("x")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#labels button")).to_have_count(6)
    page.get_by_label("Another label").select_option("77")
    page.get_by_role("button", name="Teach").click()
    expect(page.get_by_role("status")).to_have_text("Learned as 77.")


def test_problems_are_shown_as_text_and_a_withheld_figure_is_not(page, sqlite_server, client, name):
    client.create_model(name, {"classes": ["ham", MARKUP], "window": 200, "challenger": {}})
    client.feedback_batch(name, tickets(200, ["ham", MARKUP]))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{sqlite_server.url}/#model={name}")
    expect(page.locator("#accuracy")).to_have_attribute("aria-label", re.compile(rf"{name} \d"))
    expect(page.locator("#problems")).to_be_hidden()

    client.predict_batch(name, [{"id": id, "text": "x"} for id in range(4)])
    client.feedback(name, id=0, label=MARKUP)
    client.feedback_batch(name, [{"text": "x", "label": MARKUP}] * 300)
    expect(page.get_by_role("list", name="Problems")).to_contain_text(f"labels are '{MARKUP}'")
    expect(page.locator("#figures")).to_contain_text("Accuracy, last 200–Accuracy, overall–")
    expect(page.locator("#figures")).to_contain_text("Predictions scored (overall: 25.0%)")
    expect(page.locator("#contest")).to_contain_text("cannot compare")
    expect(page.locator("#accuracy")).to_have_attribute(
        "aria-label", f"Now: {name} –, majority –, last label –"
    )
    page.get_by_placeholder("From this name on").fill(name)
    expect(page.get_by_role("link", name=name)).to_contain_text("one_class")
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_apis_page_works_offline(page, sqlite_server):
    page.goto(f"{sqlite_server.url}/docs")
    expect(page.get_by_text("/feedback/batch", exact=True)).to_be_visible()
