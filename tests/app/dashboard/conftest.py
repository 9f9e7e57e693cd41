"""The pages in Chromium, which may reach nothing but the test's own server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from driftline import Client
from tests.support.programs import require

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """For each module, since Playwright holds the thread's event loop while it runs."""
    require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with browser.new_context() as context:
        page = context.new_page()
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        yield page
        page.unroute_all(behavior="ignoreErrors")
    assert faults == []


@pytest.fixture
def client(sqlite_server):
    with Client(sqlite_server.url) as client:
        yield client


@pytest.fixture
def show(page, sqlite_server):
    def show(model):
        page.goto(f"{sqlite_server.url}/#model={model}")
        expect(page.locator("#name")).to_have_text(model)

    return show


@pytest.fixture
def hold(page):
    """Does some action, and returns the route of the request that it sends, which has not left."""

    def hold(pattern, action):
        held = []
        page.route(pattern, lambda route: held.append(route), times=1)
        action()
        while not held:
            page.wait_for_timeout(10)  # which lets the handler run
        return held[0]

    return hold
