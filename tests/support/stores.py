import pytest

# For a long test of something that a shorter one also shows on SQLite.
slow_on_sqlite = pytest.mark.parametrize(
    "store_url", [pytest.param("sqlite", marks=pytest.mark.slow), "redis"], indirect=True
)
