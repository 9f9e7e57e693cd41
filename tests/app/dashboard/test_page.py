"""What the dashboard shows of a model."""

import json
import os
import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from app.cli import tables
from benchmarks.processes import DriftlineServer
from driftline import Client
from tests.support.payments import in_cents, payments
from tests.support.programs import require
from tests.support.streams import labelled_items, tickets

MARKUP = '<img src=x onerror="document.title=1">'
PHONE = {"width": 360, "height": 700}


def figure(page, title):
    return page.locator(".figures .card").filter(has=page.get_by_text(title, exact=True))


def test_a_new_user_gives_a_key_and_sees_a_model_appear_by_keyboard(page, tmp_path):
    with (
        DriftlineServer(
            tmp_path, api_keys="boss:admin,guest:read,clerk:read+predict+feedback"
        ) as server,
        Client(server.url, api_key="boss") as client,
    ):
        page.goto(server.url)
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_contain_text("not one of the server's")
        page.keyboard.type("guest\n")
        expect(page.locator("#empty")).to_contain_text(f"curl -X PUT {server.url}/models/spam")
        commands = page.locator("#first-steps").inner_text()
        assert "guest" not in commands
        require("curl")
        variables = {"PATH": os.environ["PATH"], "DRIFTLINE_API_KEY": "boss"}
        subprocess.run(["sh", "-ec", commands], env=variables, check=True, capture_output=True)
        expect(page.locator("#models")).to_contain_text("1 label")

        for name in ("a+b@example.org", "b"):
            client.create_model(name)
        page.get_by_role("link", name="a+b@example.org").click()
        expect(page.locator("#name")).to_have_text("a+b@example.org")
        page.get_by_role("link", name=re.compile("^b")).focus()
        client.feedback("b", text="x", label=1)
        expect(page.locator(":focus")).to_contain_text("1 label")
        page.keyboard.press("Enter")
        expect(page.locator("#name")).to_have_text("b")
        page.get_by_label("Text").fill("x")
        page.get_by_role("button", name="Predict").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("lacks the scope 'predict'")

        page.get_by_role("button", name="Forget the key").click()
        page.get_by_label("API key").fill("clerk")
        page.keyboard.press("Enter")
        page.get_by_label("Text").fill("y")
        page.keyboard.press("Control+Enter")
        page.get_by_role("button", name="-1").click()
        page.get_by_role("button", name="Take back").click()
        expect(page.locator("#lessons")).to_contain_text("Only a key with the scope 'admin'")
        page.get_by_role("button", name="1", exact=True).click()
        expect(page.locator("#lessons")).to_contain_text("Changed.")


def test_a_phone_sees_a_hanging_or_lost_server_of_two_workers_on_redis(page, redis, tmp_path):
    with (
        DriftlineServer(tmp_path, store=redis.url, workers=2) as server,
        Client(server.url) as client,
    ):
        client.create_model("desk", {"classes": ["a", "b", "c"]})
        client.feedback_batch("desk", tickets(50, ["a", "b", "c"]))
        page.set_viewport_size(PHONE)
        page.goto(server.url)
        page.get_by_label("Text").fill("a1")
        page.get_by_role("button", name="Predict").click()
        page.get_by_role("button", name="b", exact=True).click()
        expect(figure(page, "Labels")).to_contain_text("51")
        page.get_by_role("button", name="Take back").click()
        expect(figure(page, "Labels")).to_contain_text("50")

        page.locator("#events").scroll_into_view_if_needed()
        alert = page.get_by_role("alert")
        os.killpg(server.process.pid, signal.SIGSTOP)
        expect(alert).to_contain_text("The server does not answer. What you see is from")
        expect(alert).to_be_in_viewport(ratio=1)
        os.killpg(server.process.pid, signal.SIGCONT)
        expect(alert).to_be_empty()
        server.kill()
        expect(alert).to_contain_text("The server does not answer.")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_hanging_server_shows_within_five_seconds_by_the_pages_clock(page, show, client, name):
    client.create_model(name)
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    show(name)
    page.route(f"**/stats/{name}?*", lambda route: None)
    page.clock.run_for(4500)
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer.")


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
    expect(page.locator("#events")).to_contain_text("The learner noticed that the labels")
    assert drift_pixels() > 100

    page.get_by_label("Find a model").fill(name)
    page.get_by_label(f"Overlay {other}").press("Space")
    expect(page.locator("#size .u-legend")).to_contain_text(other)
    page.get_by_label(f"Take off {other}").click()
    expect(page.locator("#size .u-legend")).not_to_contain_text(other)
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


def test_baselines_are_those_of_the_labels_that_a_rollback_left(page, show, client, name):
    client.create_model(name, {"window": 100})
    client.feedback_batch(name, labelled_items(100))
    client.create_checkpoint(name, "good")
    show(name)
    chart = page.locator("#accuracy")
    before = chart.get_attribute("aria-label")
    items = labelled_items(100, seed=1)
    client.feedback_batch(
        name, [own | {"label": 1} if i % 3 else own for i, own in enumerate(items)]
    )
    expect(figure(page, "Labels")).to_contain_text("200")
    assert chart.get_attribute("aria-label").partition(",")[2] != before.partition(",")[2]
    client.roll_back(name, "good")
    expect(page.locator("#events")).to_contain_text("Went back to the checkpoint “good”.")
    assert chart.get_attribute("aria-label") == before


def test_a_model_that_is_made_anew_shows_nothing_of_the_deleted_one(page, show, client, name, hold):
    client.create_model(name, {"classes": ["old", "older"]})
    client.feedback_batch(name, tickets(20, ["old", "older"]))
    client.update_model(name, {"rename_classes": {"old": "ham", "older": "spam"}})
    show(name)
    expect(page.locator("#for")).to_contain_text("older")

    poll = hold(f"**/stats/{name}?*", lambda: None)  # so that the page never sees it missing
    client.delete_model(name)
    client.create_model(name, {"classes": ["ham", "spam"], "frozen": True})
    client.feedback_batch(name, tickets(40, ["ham", "spam"]))
    poll.continue_()
    expect(figure(page, "Labels")).to_contain_text("40")
    assert "old" not in page.locator("main").inner_text()
    assert read_at(page, 0, "#size").endswith(f"{name}0")

    client.delete_model(name)
    expect(page.locator("#no-model")).to_have_text(f"There is no model named “{name}”.")
    expect(page.locator("main")).to_be_hidden()


def read_at(page, share, chart="#accuracy"):
    """The legend, with the pointer at that share of the chart's width."""
    area, legend = page.locator(f"{chart} .u-over"), page.locator(f"{chart} .u-legend")
    page.mouse.move(0, 0)
    expect(legend).to_contain_text("now")
    area.hover(position={"x": 2 + share * (area.bounding_box()["width"] - 4), "y": 20})
    expect(legend).not_to_contain_text("now")
    return legend.text_content()


def test_charts_have_dates_and_keep_their_zoom(page, show, client, name):
    def span():
        return [int(re.search(r"revision (\d+)", read_at(page, end))[1]) for end in (0, 1)]

    items = labelled_items(500)
    client.create_model(name)
    client.feedback_batch(name, items[:400])
    year = client.history(name)["points"][0]["time"][:4]
    show(name)
    assert year in read_at(page, 0.5)
    page.get_by_label("Zoom in").click()
    assert span() == pytest.approx([200, 400], abs=10)
    page.get_by_label("Earlier").click()
    client.feedback_batch(name, items[400:])
    expect(figure(page, "Labels")).to_contain_text("500")
    assert span() == pytest.approx([100, 300], abs=10)

    area = page.locator("#size .u-over")
    width = area.bounding_box()["width"]
    ends = {
        "source_position": {"x": width / 4, "y": 9},
        "target_position": {"x": width / 2, "y": 9},
    }
    area.drag_to(area, **ends)
    assert span() == pytest.approx([150, 200], abs=10)
    page.get_by_role("button", name="All", exact=True).click()
    assert span()[1] == 500
    page.get_by_label("Horizontal axis").select_option("date")
    assert "revision" not in (legend := read_at(page, 1))
    assert year in legend


def test_confusions_and_every_event_can_be_read(page, show, client, name):
    client.create_model(name, {"classes": ["a", "b", "c"], "frozen": True})
    answer = client.predict(name, text="x")["prediction"]
    often, seldom = sorted({"a", "b", "c"} - {answer})
    labels = [often, answer, seldom, often, often, answer]
    client.feedback_batch(name, [{"text": "x", "label": label} for label in labels])
    for number in range(4):
        client.update_model(name, {"rename_classes": {often: f"n{number}"}})
        client.update_model(name, {"rename_classes": {f"n{number}": often}})
    show(name)
    pairs = page.locator("#pairs tbody tr")
    expect(pairs).to_have_text([f"{often}{answer}3100.0%", f"{seldom}{answer}1100.0%"])
    expect(page.locator("#matrix").get_by_title(f"{often}, answered as {answer}")).to_have_text("3")
    expect(page.locator("#events li")).to_have_count(8)
    expect(page.locator("#events li").last).to_contain_text(f'class "{often}" to "n0"')


def test_decisions_show_once_they_are_set(page, show, client, name):
    items = tickets(600, ["ham", "spam"])
    client.create_model(name, {"classes": ["ham", "spam"]})
    show(name)
    expect(page.locator("#decisions")).to_be_hidden()
    client.update_model(name, {"review_budget": 0.1, "target_precision": 0.9})
    expect(page.locator("#decisions dt")).to_have_text(["Review budget", "Target precision"])

    client.feedback_batch(name, items)
    client.predict_batch(name, [{"text": item["text"]} for item in items])
    threshold = client.stats(name)["decisions"]["confidence_threshold"]
    expect(figure(page, "Unsure below")).to_contain_text(f"{threshold:.1%}")
    expect(figure(page, "Coverage")).to_contain_text("%")
    page.get_by_label("Text").fill(" ".join(f"spam{number}" for number in range(20)))
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#verdict .tag")).to_have_text(["Flagged", "For review"])
    expect(page.locator("#thresholds")).to_contain_text("The review budget flags spam from")


def test_a_shift_is_shown_on_the_page_and_by_the_command(page, show, client, name):
    for model in (f"{name}.calm", f"{name}.shifted"):
        client.create_model(model, {"classes": [0, 1]})
    client.predict_batch(model, payments(800), remember=False)
    client.predict_batch(model, in_cents(500), remember=False)
    stats = client.stats(model)
    (shift,) = stats["shifts"]
    assert tables.figures(stats)[f"shift: scale of amount, since {shift['since']}"]

    show(model)
    expect(page.get_by_role("list", name="Shifts")).to_contain_text("A shift in “amount” since")
    expect(page.get_by_role("list", name="Shifts")).to_contain_text(shift["message"])
    expect(page.locator("#events")).to_contain_text('ShiftThe numeric field "amount"')
    page.get_by_label("Find a model").fill(name)
    page.get_by_label("Sort", exact=True).select_option("-problems")
    expect(page.locator("#models a")).to_have_text([re.compile("has shifted"), re.compile("calm")])


def test_a_new_model_shows_no_raw_words(page, show, client, name):
    client.create_model(name, {"challenger": {}})
    show(name)
    assert not re.search("auto|last 0|null|undefined|NaN", page.locator("main").inner_text())
    expect(page.get_by_role("link", name="Review")).to_have_attribute(
        "href", f"review.html?model={name}"
    )


def test_users_text_stays_text_and_fits_a_phone(page, sqlite_server, client, name):
    classes = [MARKUP, "__proto__", "long" * 60]
    client.create_model(name, {"classes": classes})
    client.feedback_batch(name, tickets(30, classes))
    client.feedback_batch(name, [{"features": {MARKUP: 1}, "label": MARKUP}] * 20)
    page.set_viewport_size(PHONE)
    page.goto(f"{sqlite_server.url}/#model={name}")
    expect(page.locator("#for tbody")).to_contain_text(MARKUP)
    expect(page.locator("#classes tbody tr")).to_have_count(3)

    expect(page.locator("#matrix tbody tr")).to_have_count(3)
    expect(page.get_by_label(MARKUP, exact=True)).to_have_attribute("type", "number")
    page.get_by_text("More features").click()
    page.get_by_label("Other features, as JSON").fill('{"a": 1e999}')
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text('The number of "a" is too large.')
    page.get_by_label("Other features, as JSON").fill(json.dumps({MARKUP: 1}))
    page.keyboard.press("Enter")
    expect(page.locator("#verdict strong")).to_have_text(MARKUP)
    expect(page.locator("#reasons")).to_contain_text(MARKUP)
    page.get_by_role("button", name="__proto__").click()
    expect(page.locator("#lessons p")).to_have_text("Learned.")
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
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
    expect(page.locator("#lessons p")).to_have_text("Learned.")
    assert [example["label"] for example in client.list_examples(name)] == [119, 77]
    expect(page.locator("#matrix")).to_be_hidden()


def test_problems_are_shown_as_text_and_a_withheld_figure_is_not(page, sqlite_server, client, name):
    client.create_model(name, {"classes": ["ham", MARKUP], "window": 200, "challenger": {}})
    client.feedback_batch(name, tickets(200, ["ham", MARKUP]))
    page.set_viewport_size(PHONE)
    page.goto(f"{sqlite_server.url}/#model={name}")
    expect(page.locator("#accuracy")).to_have_attribute("aria-label", re.compile(rf"{name} \d"))
    expect(page.locator("#problems")).to_be_hidden()

    client.predict_batch(name, [{"id": id, "text": "x"} for id in range(4)])
    client.feedback(name, id=0, label=MARKUP)
    client.feedback_batch(name, [{"text": "x", "label": MARKUP}] * 300)
    expect(page.get_by_role("list", name="Problems")).to_contain_text(f"labels are '{MARKUP}'")
    expect(page.locator("#figures")).to_contain_text("–last 200 labelsOverall accuracy–")
    expect(figure(page, "Share scored")).to_contain_text("25.0%")
    expect(page.locator("#contest")).to_contain_text("cannot compare")
    expect(page.locator("#accuracy")).to_have_attribute(
        "aria-label", f"Now: {name} –, always the commonest class –, always the previous label –"
    )
    page.get_by_label("Find a model").fill(name)
    expect(page.get_by_role("link", name=name)).to_contain_text("Labels of one class")
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_apis_page_works_offline(page, sqlite_server):
    page.goto(f"{sqlite_server.url}/docs")
    expect(page.get_by_text("/feedback/batch", exact=True)).to_be_visible()
