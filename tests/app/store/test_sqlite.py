from contextlib import aclosing, closing

import apsw
import pytest

from app.errors import NewerFormat, StoreUnavailable
from app.store import open_store

pytestmark = pytest.mark.anyio


async def ping(path):
    async with aclosing(open_store(f"sqlite:///{path}")) as store:
        await store.ping()


def execute(path, statement):
    with closing(apsw.Connection(str(path))) as db:
        db.execute(statement)


async def assert_refused_untouched(path, error, message):
    before = path.read_bytes()
    with pytest.raises(error, match=message):
        await ping(path)
    assert path.read_bytes() == before


async def test_a_file_from_a_later_release(tmp_path):
    await ping(tmp_path / "db")
    execute(tmp_path / "db", "PRAGMA user_version = 9")
    await assert_refused_untouched(tmp_path / "db", NewerFormat, "has format 9")


async def test_another_programs_database(tmp_path):
    execute(tmp_path / "db", "CREATE TABLE photos (x)")
    await assert_refused_untouched(tmp_path / "db", StoreUnavailable, "another program's")


async def test_a_file_that_is_no_database(tmp_path):
    (tmp_path / "db").write_text("notes " * 100)
    await assert_refused_untouched(tmp_path / "db", StoreUnavailable, "not a database")


async def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(StoreUnavailable, match="nowhere"):
        await ping(tmp_path / "nowhere" / "db")
