"""What `serve` decides before it listens. Nothing here opens a socket."""

import json
import logging

import pytest

from app import logs
from app.errors import InvalidInput
from app.settings import Settings


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "driftline.example"])
def test_serving_beyond_loopback_needs_keys_or_a_setting(host):
    with pytest.raises(InvalidInput, match="--allow-keyless"):
        Settings(host=host, api_keys="", allow_keyless=False).check_access()
    Settings(host=host, api_keys="hush:read", allow_keyless=False).check_access()
    Settings(host=host, api_keys="", allow_keyless=True).check_access()


def test_keys_are_not_shown_with_the_settings():
    assert "hush" not in repr(Settings(api_keys="hush"))


def test_an_exception_is_logged_by_its_place_and_not_its_message():
    try:
        float("confidential".upper())
    except ValueError as error:
        record = logging.makeLogRecord({"msg": "Failed", "exc_info": (None, error, None)})
    line = logs.Formatter(as_json=True).format(record)
    assert json.loads(line)["exception"] == "ValueError"
    assert "test_settings.py" in json.loads(line)["frames"][0]
    assert "CONFIDENTIAL" not in line + logs.Formatter(as_json=False).format(record)
