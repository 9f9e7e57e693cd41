import ast
import re
from contextlib import aclosing
from pathlib import Path

import pytest

import app.store.redis
from app.errors import StoreUnavailable
from app.store import open_store
from app.store.redis.permissions import needed_commands
from app.store.redis.rewriting import REWRITES
from app.store.redis.topologies import Cluster
from benchmarks.processes import DriftlineServer, free_port
from benchmarks.topologies import ask
from driftline import Client
from tests.support.command import assert_fails, driftline

pytestmark = pytest.mark.anyio

SOURCE = Path(app.store.redis.__file__).parent
PAGE = Path(__file__).parents[3] / "docs" / "redis.md"


def documented_rule():
    return re.search(r"```\n(ACL SETUSER .*?)```", PAGE.read_text(), re.DOTALL)[1].split()


def user_at(redis, *changes):
    ask(redis, *documented_rule(), *changes)
    return redis.url.replace("//", "//driftline:PASSWORD@")


def test_the_manual_grants_what_is_needed_and_no_more():
    granted = {word[1:].upper().replace("|", " ") for word in documented_rule() if word[0] == "+"}
    optional = {*Cluster.commands, *REWRITES, "CONFIG GET", "SELECT"}
    assert granted == {*needed_commands(), *optional}


def test_no_command_in_the_source_escapes_the_check(redis):
    scripts = "".join(path.read_text() for path in SOURCE.rglob("*.lua"))
    # Only `call_with_all` has its command in a variable, and each of its callers names one.
    unnamed = re.findall(r"(?:redis\.p?call|call_with_all)\b(?!\(\s*'[A-Z]+')[^,\n]*", scripts)
    assert unnamed == ["call_with_all(command", "redis.call(command"]

    words = {
        node.value
        for path in SOURCE.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    sent = words & {name.decode().upper() for name in ask(redis, "COMMAND LIST")}
    others = {"ASKING", "CLUSTER", "CONFIG", "GET", *REWRITES}
    assert sent - others <= set(needed_commands())


def test_the_user_of_the_manual_is_refused_nothing(redis, tmp_path):
    with (
        DriftlineServer(tmp_path, store=f"{user_at(redis)}/1") as server,
        Client(server.url, retries=0) as client,
    ):
        client.create_model("m")
        client.predict_batch("m", [{"id": id, "text": "some words"} for id in "ab"])
        client.feedback("m", id="a", label=1)
        client.create_checkpoint("m", "one")
        client.roll_back("m", "one")
        client.import_model("copy", client.export_model("m"))
        client.delete_model("m")
        assert [spec["name"] for spec in client.list_models()] == ["copy"]
        assert "WARNING" not in server.log.read_text()
    with redis.client() as raw:  # the library names itself, and goes on if it may not
        assert [entry for entry in raw.acl_log() if "client|" not in entry["object"]] == []


async def test_each_forbidden_command_is_named(redis):
    for command in needed_commands():
        async with aclosing(open_store(user_at(redis, f"-{command}"))) as store:
            with pytest.raises(
                StoreUnavailable, match=rf"forbids {command}, .*\+{command.lower()}$"
            ):
                await store.check_permissions()


@pytest.mark.parametrize("keys", ["~other:*", "%R~driftline:*", "~driftline:{*"])
async def test_forbidden_keys_are_named(redis, keys):
    async with aclosing(open_store(user_at(redis, "resetkeys", keys))) as store:
        with pytest.raises(StoreUnavailable, match=r"HSET.*~driftline:\*"):
            await store.check_permissions()


def test_serve_does_not_start_without_a_command(redis, tmp_path):
    url = user_at(redis, "-wait", "-time")
    result = driftline("serve", "--port", free_port(), "--store", url, cwd=tmp_path)
    assert_fails(result, "forbids TIME, WAIT")
