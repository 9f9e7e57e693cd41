"""Finding a model in the dashboard's list."""

from playwright.sync_api import expect


def test_models_are_found_by_any_part_sorted_and_paged(page, show, client, name):
    names = [f"Tenant-{number}-{name}" for number in range(200, 223)]
    for model in names:
        client.create_model(model, {"learner": {"kind": "gd_lc"}})
    client.feedback(names[21], text="x", label=1)
    show(names[0])
    search, links = page.get_by_label("Find a model"), page.locator("#models a")

    search.fill(f" {name.upper()} ")
    expect(page.locator("#found")).to_have_text("1–20 of 23")
    page.get_by_label("Next page").click()
    expect(links).to_contain_text(names[20:])
    expect(links).to_have_count(3)
    expect(page.get_by_label("Next page")).to_be_disabled()

    page.get_by_label("Sort", exact=True).select_option("-labels")
    expect(links.nth(1)).to_contain_text(names[0])
    expect(links.first).to_contain_text(f"{names[21]}")
    client.feedback_batch(names[3], [{"text": "x", "label": 1}] * 2)
    expect(links.nth(4)).to_contain_text("2 labels")  # it keeps its place until asked
    page.get_by_role("button", name="Sort again").click()
    expect(links.first).to_contain_text(names[3])

    search.fill(f"{name} tenant-217")
    expect(links).to_have_count(1)
    search.press("Enter")
    expect(page.locator("#name")).to_have_text(names[17])

    search.fill("no such / name?")
    expect(page.locator("#found")).to_have_text("No name has that.")
    expect(links).to_have_count(0)
    expect(page.get_by_role("alert")).to_be_empty()
