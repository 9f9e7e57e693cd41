"""`driftline demo`: a server of its own, and a generated inbox streamed through it."""

import os
import signal
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import uvicorn
from rich.live import Live
from rich.table import Table

from app.api.application import create_app
from app.api.timings import Timings
from app.cli import demo_data, tables
from app.cli.output import CommandError, console, note
from app.cli.server import UVICORN_OPTIONS, compile_kernels
from app.settings import Settings
from driftline import Client, Stats

_SALC = {"kind": "salc", "eta": 0.01, "rho": 100}
_MODELS: dict[str, dict[str, Any]] = {
    "auto": {},
    "salc-ddm": {"learner": _SALC, "drift": {"kind": "ddm"}},
    "salc": {"learner": _SALC},
    "gd-lc": {"learner": {"kind": "gd_lc", "schedule": "inverse_sqrt", "eta": 0.1}},
}
_MAILS_PER_STEP = 10
_SECONDS_PER_STEP = 0.08
_MAILS_PER_BAR = 100
_BARS = "▁▂▃▄▅▆▇█"


def run(port: int, *, quick: bool) -> None:
    compile_kernels(note)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it, too, cleans up
    with suppress(KeyboardInterrupt), _temporary_server(port) as url, Client(url) as client:
        console.print("The inbox is generated: these are not real mails, and nothing is kept.")
        console.print("Four models guess which mails their owner reads, then learn the answer.\n")
        for name, spec in _MODELS.items():
            client.create_model(
                name, spec | {"classes": demo_data.CLASSES, "window": _MAILS_PER_BAR}
            )
        dashboard = f"{url}/#model=auto&with=salc-ddm&with=salc"
        if not quick:
            console.print(f"Watch them at {dashboard}\n")
        _stream(client, pause=0 if quick else _SECONDS_PER_STEP)
        if not quick:
            console.print(f"\nStill serving. The dashboard is at {dashboard}\nCtrl-C stops.")
            if console.is_terminal and _has_a_screen():
                webbrowser.open(dashboard)
            threading.Event().wait()


def _has_a_screen() -> bool:
    """Return whether there is a display. Without one, a text browser would take the terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def _stream(client: Client, pause: float) -> None:
    mails, phase = demo_data.generate(), None
    history: dict[str, list[float | None]] = {name: [] for name in _MODELS}
    with Live(console=console) as live:
        while step := list(islice(mails, _MAILS_PER_STEP)):
            if step[0].phase != phase:
                phase = step[0].phase
                interests = ", ".join(demo_data.INTERESTS[phase])
                first = phase * demo_data.MAILS_PER_PHASE + 1
                console.print(f"From mail {first:,} the owner reads about {interests}.")
            every = [_predict_then_learn(client, name, step) for name in _MODELS]
            for stats in every:
                if stats["labels"] % _MAILS_PER_BAR == 0:
                    history[stats["model"]].append(stats["window"]["accuracy"])
            live.update(_table(every, history))
            time.sleep(pause)


def _predict_then_learn(client: Client, model: str, mails: list[demo_data.Mail]) -> Stats:
    predictions = client.predict_batch(model, [{"text": mail.text} for mail in mails])["results"]
    labels = zip(predictions, mails, strict=True)
    client.feedback_batch(model, [{"id": p["id"], "label": mail.label} for p, mail in labels])
    return client.stats(model)


def _bar(accuracy: float | None) -> str:
    return "-" if accuracy is None else _BARS[round(max(2 * accuracy - 1, 0) * (len(_BARS) - 1))]


def _table(every: list[Stats], history: dict[str, list[float | None]]) -> Table:
    rows = (
        (
            stats["model"],
            "".join(map(_bar, history[stats["model"]])),
            tables.percent(stats["window"]["accuracy"]),
            tables.percent(stats["accuracy"]),
            stats["nonzero_weights"],
            tables.drifts(stats),
        )
        for stats in every
    )
    words = ["model", "accuracy over time, 50 to 100%"]
    table = tables.table(words, ["now", "overall", "‖w‖₀", "drifts"], rows)
    table.caption = "\n".join(
        f"{stats['model']} lacks a figure: {', '.join(own['code'] for own in stats['problems'])}"
        for stats in every
        if None in (stats["accuracy"], stats["window"]["accuracy"])
    )
    return table


@contextmanager
def _temporary_server(port: int) -> Iterator[str]:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise CommandError(f"Cannot listen: {error.strerror}. Choose another --port.") from None
    with listener, tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_construct(store=f"sqlite:///{folder}/demo.db")
        app = create_app(settings, Timings.blank())
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", **UVICORN_OPTIONS))
        thread = threading.Thread(target=server.run, args=([listener.dup()],))
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise CommandError("The demo's server did not start.")
                time.sleep(0.05)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
