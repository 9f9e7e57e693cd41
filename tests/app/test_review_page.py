"""The review page in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.processes import DriftlineServer
from driftline import Client
from tests.support.programs import require
from tests.support.tickets import QUEUES, tickets
from tests.support.waiting import wait_until

MARKUP = '<img src=x onerror="document.title=1">'
ALL_MARKED = {"target_precision": 0.9, "review_sample": 1}
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, request):
    faults = []
    with browser.new_context(**getattr(request, "param", {})) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def client(sqlite_server):
    with Client(sqlite_server.url) as client:
        yield client


@pytest.fixture
def visit(page, sqlite_server, name):
    return lambda: page.goto(f"{sqlite_server.url}/review.html?model={name}")


def fill(client, name, texts, taught=None, **spec):
    client.create_model(name, {"classes": QUEUES, **ALL_MARKED, **spec})
    client.feedback_batch(name, tickets(60) if taught is None else taught)
    client.predict_batch(name, [{"id": id, "text": text} for id, text in texts.items()])


def labels(client, name, *ids):
    return [next(client.list_examples(name, id=id), {}).get("label") for id in ids]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_desk_labels_changes_and_takes_back_by_keyboard_on_two_workers(page, redis, tmp_path):
    settings = {"store": redis.url, "workers": 2, "api_keys": "boss:admin,guest:read+feedback"}
    with (
        DriftlineServer(tmp_path, **settings) as server,
        Client(server.url, api_key="boss") as client,
    ):
        texts = {"a": f"sales1 sales2 {MARKUP}", "b": "legal1 legal2", "c": "billing1", "d": "any1"}
        fill(client, "a+b@c", texts)
        page.goto(f"{server.url}/review.html?model=a%2Bb%40c")
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("guest\n")
        expect(page.locator("#outage")).to_contain_text("lacks the scope 'admin'")
        page.keyboard.type("boss\n")
        expect(page.locator("#instance")).to_have_text(texts["a"])
        expect(page.locator("#instance mark.for").first).to_contain_text("sales")
        expect(page.locator("#waiting-count")).to_have_text("4")

        press(page, "Enter", "1", "u", "3", "ArrowDown")  # faster than the server
        expect(page.locator("#done-text")).to_have_text("Labelled b as legal.")
        assert labels(client, "a+b@c", *"abcd") == ["sales", "legal", None, None]
        expect(page.locator("#instance")).to_have_text("any1")

        page.reload()
        expect(page.locator("#given li")).to_have_count(2)
        press(page, "ArrowRight", "ArrowDown", "1")
        expect(page.locator("#done-text")).to_have_text("Labelled a as billing.")
        press(page, "u")
        expect(page.locator("#done-text")).to_have_text("Took back your label of a.")
        expect(page.locator("#instance")).to_have_text(texts["a"])
        assert [item["id"] for item in client.review_queue("a+b@c")["items"]] == ["c", "d", "a"]
        client.rebuild_status("a+b@c", wait=True)
        assert client.stats("a+b@c")["labels"] == 61
        assert page.title() == "Review a+b@c · Driftline"


PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_phone_finds_one_of_2000_classes(page, client, visit, name):
    classes = [*QUEUES, *(f"Équipe_{n}" for n in range(1996)), MARKUP]
    fill(client, name, {"a": "sales1 " + "w" * 500, "b": "legal1", "c": "any1"}, classes=classes)
    visit()
    expect(page.locator(".choice")).to_have_count(5)
    page.get_by_label("Another class").fill("1234 equipe")
    page.get_by_role("option", name="Équipe_1234").tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.keyboard.type("/onerror\n")
    expect(page.locator("#done-text")).to_have_text(f"Labelled b as {MARKUP}.")
    assert labels(client, name, *"abc") == ["Équipe_1234", MARKUP, None]


def test_a_double_click_or_a_held_key_labels_one_item(page, client, visit, name):
    fill(client, name, dict.fromkeys("abcd", "any1"))
    visit()
    page.locator(".choice").last.dblclick()
    for _ in range(3):
        page.keyboard.down("1")
    expect(page.locator("#done-text")).to_have_text("Labelled b as billing.")
    assert labels(client, name, *"abcd") == ["legal", "billing", None, None]


def test_a_colleagues_label_stays_and_no_key_meets_an_unseen_item(page, client, visit, name):
    fill(client, name, {"a": "first", "b": "second", "c": "third"})
    visit()
    expect(page.locator("#instance")).to_have_text("first")
    client.feedback_batch(name, [{"id": id, "label": "legal"} for id in "ab"])
    expect(page.locator("#waiting li")).to_have_count(2)
    expect(page.locator("#instance")).to_have_text("first")
    press(page, "1")
    expect(page.locator("#refusal")).to_contain_text("Somebody else has labelled it")
    expect(page.locator("#given li")).to_have_count(0)
    assert labels(client, name, *"abc") == ["legal", "legal", None]


def test_doubted_examples_are_relabelled_kept_or_erased(page, client, visit, name):
    card = 2**60 + 1
    wrong = [
        {"id": "x", "text": "sales1 sales2 sales3 sales4 ex", "label": "legal"},
        {"id": "y", "text": "legal1 legal2 legal3 legal4 why", "label": "sales"},
        {"text": "billing1 billing2 billing3 zed", "features": {"card": card}, "label": "sales"},
    ]
    fill(client, name, {}, [*tickets(100), *wrong, *tickets(200, seed=1, prefix="u")])
    visit()
    expect(page.locator("#no-item")).to_contain_text("Nothing waits")

    page.locator("#doubted").get_by_text("sales4 ex").click()
    press(page, "2")
    expect(page.locator("#done-text")).to_have_text("Labelled x as sales.")
    assert labels(client, name, "x") == ["sales"]
    press(page, "u")
    expect(page.locator("#done-text")).to_have_text("Took back your label of x.")
    press(page, "Enter")
    expect(page.locator("#done-text")).to_have_text("Kept x as legal.")

    page.locator("#doubted").get_by_text("zed").click()
    expect(page.locator("#instance")).to_contain_text(str(card))
    press(page, "1")
    expect(page.locator("#done-text")).to_contain_text("as billing.")

    page.locator("#doubted").get_by_text("why").click()
    press(page, "e", "Enter")  # which keeps it
    expect(page.locator("#item")).to_be_focused()
    assert labels(client, name, "y") == ["sales"]
    press(page, "e", "Tab", "Enter")
    expect(page.locator("#done-text")).to_have_text("Erased y.")
    left = [own for own in client.list_examples(name) if "own" not in own["text"]]
    assert [(own["label"], own.get("features")) for own in left] == [
        ("legal", None),
        ("billing", {"card": card}),
    ]


def test_without_kept_examples_it_shows_the_row_and_says_labels_are_final(
    page, client, visit, name
):
    client.create_model(name, {"max_examples": 0, **ALL_MARKED})
    client.predict(name, id="a", text={"subject": "Hello there"}, features={"country": "fr"})
    visit()
    expect(page.locator("#instance")).to_have_text("subjecthello there countryfr")
    expect(page.locator("#caveat")).to_contain_text("its label is final")
    press(page, "2", "u")
    expect(page.locator("#done-text")).to_have_text("Labelled a as 1.")
    expect(page.locator("#undo")).to_be_hidden()


def test_a_hanging_server_is_plain_and_a_lost_reply_can_be_mended(page, client, visit, name):
    fill(client, name, {"a": "first", "b": "second"})
    visit()
    expect(page.locator("#instance")).to_have_text("first")
    page.route("**/feedback", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "1")
    expect(page.locator("#refusal")).to_contain_text("may not be stored")
    page.locator("#waiting").get_by_text("first").click()
    press(page, "2")
    expect(page.locator("#done-text")).to_have_text("Labelled a as sales.")

    page.route("**/models/**", lambda route: None)
    expect(page.locator("#outage")).to_contain_text("does not answer")
    expect(page.locator(".choice").first).to_be_disabled()
    press(page, "1")
    page.unroute("**/models/**")
    expect(page.locator("#outage")).to_be_empty()
    assert labels(client, name, "a", "b") == ["sales", None]


@pytest.mark.slow
def test_a_long_queue_is_worked_through_and_from_either_end(page, client, visit, name):
    fill(client, name, {f"i{n}": f"item {n}" for n in range(55)})
    visit()
    expect(page.locator("#waiting li")).to_have_count(50)
    press(page, *["j"] * 45)
    expect(page.locator("#waiting li")).to_have_count(55)
    expect(page.locator("#instance")).to_have_text("item 45")
    page.get_by_label("Order").select_option("newest")
    expect(page.locator("#instance")).to_have_text("item 54")


def test_nothing_is_left_of_a_model_that_is_made_anew(page, client, visit, name):
    fill(client, name, {"a": "old one", "b": "old two"})
    visit()
    expect(page.locator("#instance")).to_have_text("old one")
    press(page, "1")
    wait_until(lambda: labels(client, name, "a") == ["billing"])
    client.delete_model(name)
    expect(page.locator("#missing")).to_be_visible()
    fill(client, name, {"b": "new"})
    expect(page.locator("#instance")).to_have_text("new")
    expect(page.locator("#desk")).not_to_contain_text("old one")
