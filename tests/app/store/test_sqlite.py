import gzip
import re
import subprocess
from contextlib import aclosing, closing

import apsw
import pytest

from app.errors import NewerFormat, StoreUnavailable
from app.store import open_store
from app.store.protocol import Remember
from app.store.sqlite import deleting
from tests.app.store.test_protocol import ROOMY, commit, label
from tests.support import tampering
from tests.system.test_stored import STORED

pytestmark = pytest.mark.anyio


async def ping(path):
    async with aclosing(open_store(f"sqlite:///{path}")) as store:
        await store.ping()


def execute(path, statement):
    with closing(apsw.Connection(str(path))) as db:
        db.execute(statement).fetchall()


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


def on_disk(folder):
    # In another process, since closing the file here would drop SQLite's locks on it.
    return subprocess.check_output(["cat", *folder.iterdir()])


async def test_what_is_deleted_leaves_the_files_and_only_the_owner_reads_them(tmp_path):
    async with aclosing(open_store(f"sqlite:///{tmp_path}/db")) as store:
        await store.create("m", "first", b"origin", b"spec", ROOMY)
        short_and_long = (Remember(f"id{n}.", b"secret%d." % n * n**2) for n in range(1, 99))
        await commit(store, *short_and_long, label("learned"))
        await store.scrub()
        for n in (1, 50):
            assert b"secret%d." % n in on_disk(tmp_path)
            await store.erase("m", f"id{n}.")
            await store.scrub()
            assert not re.search(rb"(id|secret)%d\." % n, on_disk(tmp_path))
        await store.delete("m", "first")
        await store.scrub()
        assert not re.search(rb"secret|learned", on_disk(tmp_path))
        assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 3


async def test_a_deletion_that_was_cut_short_frees_the_name_and_is_finished_later(tmp_path):
    async with aclosing(open_store(url := f"sqlite:///{tmp_path}/db")) as store:
        await store.create("m", "first", b"", b"", ROOMY)
        await commit(store, *(Remember(str(n), b"p") for n in range(4500)))
        with closing(apsw.Connection(f"{tmp_path}/db")) as db:
            deleting.begin(db, "m", "first", if_blank=False)
        assert await store.names("", 9) == []
        assert (await store.create("m", "second", b"", b"", ROOMY)).counts.pending == 0
        await store.scrub()
        assert tampering.leftovers(url) == ["models"]
        assert await store.names("", 9) == ["m"]


async def test_an_older_file_loses_what_was_deleted_from_it_and_becomes_private(tmp_path):
    sample = STORED / "format-2" / "driftline.db.gz"
    (path := tmp_path / "db").write_bytes(gzip.decompress(sample.read_bytes()))
    path.chmod(0o644)
    execute(path, "PRAGMA secure_delete = 0; CREATE TABLE t (x)")
    execute(path, f"INSERT INTO t VALUES ('{'secret ' * 50_000}'); DROP TABLE t")
    assert b"secret" in on_disk(tmp_path)
    await ping(path)
    assert b"secret" not in on_disk(tmp_path)
    assert path.stat().st_mode & 0o777 == 0o600
