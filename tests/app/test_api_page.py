"""The page `/docs` in Chromium."""

import shutil

from playwright.sync_api import expect, sync_playwright

from tests.app.api.test_openapi import operations
from tests.support.programs import require


def test_the_page_has_the_order_that_is_tested_and_fills_in_the_name(sqlite_server):
    require("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{sqlite_server.url}/docs")
        listed = operations(page.request.get(f"{sqlite_server.url}/openapi.json").json())
        methods, paths = page.locator(".opblock-summary-method"), page.locator("[data-path]")
        expect(methods).to_have_text([method.upper() for method, _, _ in listed], timeout=20_000)
        expect(paths).to_have_text([path for _, path, _ in listed])

        methods.first.click()
        page.get_by_role("button", name="Try it out").click()
        expect(page.get_by_placeholder("name")).to_have_value("example")
