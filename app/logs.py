"""The server's log: a JSON object on each line, or plain lines on a terminal.

It never holds an instance, an id or a key. So of an exception, whose message may quote any of them,
only the type and the frames are kept.
"""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "message": record.getMessage().strip(),
            "process": record.process,
        }
        details = dict(getattr(record, "details", {}))
        if request_id.get():
            details["request_id"] = request_id.get()
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            details["exception"] = type(error).__name__
            details["frames"] = [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]
        if self._as_json:
            return json.dumps(entry | details)
        return f"{entry['level']}: {entry['message']} {json.dumps(details) if details else ''}"


def configuration() -> dict[str, Any]:
    """For `logging.config.dictConfig`, and so for uvicorn and each of its workers."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"ours": {"()": f"{__name__}.Formatter", "as_json": not sys.stderr.isatty()}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "ours"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"driftline": {"level": "INFO"}, "uvicorn": {"level": "INFO"}},
    }
