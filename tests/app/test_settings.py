"""What `serve` decides before it listens. Nothing here opens a socket."""

import json
import logging
import os

import pytest

from app import logs
from app.errors import InvalidInput
from app.settings import Settings, drop_injected_port
from tests.support.command import assert_fails, driftline


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "driftline.example"])
def test_serving_beyond_loopback_needs_keys_or_a_setting(host):
    with pytest.raises(InvalidInput, match="--allow-keyless"):
        Settings(host=host, api_keys="", allow_keyless=False).check_access()
    Settings(host=host, api_keys="hush:read", allow_keyless=False).check_access()
    Settings(host=host, api_keys="", allow_keyless=True).check_access()


def test_keys_are_not_shown_with_the_settings():
    assert "hush" not in repr(Settings(api_keys="hush"))


@pytest.mark.parametrize("address", ["tcp://192.0.2.1:80", "tcp://[2001:db8::1]:80"])
def test_the_address_of_a_kubernetes_service_is_not_taken_for_the_port(monkeypatch, address):
    injected = {"DRIFTLINE_PORT": address, "DRIFTLINE_PORT_80_TCP": address}
    monkeypatch.setattr(os, "environ", injected | {"DRIFTLINE_SERVICE_PORT": "80"})
    drop_injected_port()
    assert Settings() == Settings.model_construct()


def test_serve_gets_past_the_address_of_a_kubernetes_service(tmp_path):
    injected = dict.fromkeys(["DRIFTLINE_PORT", "DRIFTLINE_PORT_80_TCP"], "tcp://192.0.2.1:80")
    result = driftline("serve", "--models", "absent.json", cwd=tmp_path, **injected)
    assert_fails(result, "absent.json")


@pytest.mark.parametrize("port", ["tcp://127.0.0.1:9000", "eighty", "70000"])
def test_a_wrong_port_is_refused_by_its_name(tmp_path, port):
    result = driftline(
        "serve", cwd=tmp_path, DRIFTLINE_PORT=port, DRIFTLINE_PORT_80_TCP="tcp://192.0.2.1:80"
    )
    assert result.returncode == 2
    assert "DRIFTLINE_PORT" in result.stderr


def test_an_exception_is_logged_by_its_place_and_not_its_message():
    try:
        float("confidential".upper())
    except ValueError as error:
        record = logging.makeLogRecord({"msg": "Failed", "exc_info": (None, error, None)})
    line = logs.Formatter(as_json=True).format(record)
    assert json.loads(line)["exception"] == "ValueError"
    assert "test_settings.py" in json.loads(line)["frames"][0]
    assert "CONFIDENTIAL" not in line + logs.Formatter(as_json=False).format(record)
