import pytest


def pytest_itemcollected(item):
    """These run on both stores. Of SQLite with real processes, the chaos test has the essence."""
    if getattr(item, "callspec", None) and item.callspec.params.get("store_url") == "sqlite":
        item.add_marker(pytest.mark.slow)
