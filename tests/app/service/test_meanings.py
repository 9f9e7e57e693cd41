"""What the log holds for a model with an encoder, and what a worker without it can still do."""

import asyncio
import threading
from contextlib import aclosing
from functools import partial

import pytest

from app.api import learning_routes
from app.encoders.encoder import Encoder
from app.errors import MissingEncoder, UnusableEncoder
from app.features.meaning import meaning_of
from app.model import events
from app.model.model import Model
from app.schemas.decoding import convert
from app.schemas.instances import FeedbackRequest, PredictRequest
from app.schemas.requests import ModelChanges, NewModel, RebuildRequest
from app.service import configuring, copying, examples, exports, models
from app.service.rebuilding import scheduling
from app.store import open_store
from app.worker.worker import Worker

pytestmark = pytest.mark.anyio


@pytest.fixture
async def new_worker(tmp_path):
    async with aclosing(open_store(f"sqlite:///{tmp_path}/store.db")) as store:
        workers = []
        yield lambda: workers.append(Worker(store)) or workers[-1]
        for worker in workers:
            await worker.rebuilds.aclose()


@pytest.fixture
def set_up_own(monkeypatch, encoder_folder):
    """Sets up the encoder `own`, or takes it away."""

    def set_up(has_it):
        monkeypatch.setenv("DRIFTLINE_ENCODERS", f"own={encoder_folder}" if has_it else "")

    set_up(True)
    return set_up


@pytest.fixture
def encoded(monkeypatch):
    """The texts that were encoded off the event loop."""
    texts, meaning = [], Encoder.meaning

    def noted(self, text):
        if threading.current_thread() is not threading.main_thread():
            texts.append(text)
        return meaning(self, text)

    monkeypatch.setattr(Encoder, "meaning", noted)
    return texts


async def create(worker, name="m", **body):
    return await copying.create_or_copy(worker, name, NewModel(**body), body)


async def predict(worker, **body):
    return await learning_routes.predict(worker, convert(PredictRequest, {"model": "m"} | body), 0)


async def learn(worker, **body):
    request = convert(FeedbackRequest, {"model": "m", "label": 1} | body)
    return await learning_routes.feedback(worker, request, 0)


@pytest.mark.parametrize(
    "body",
    [
        {"encoder": "minilm"},
        {"encoder": "minilm", "challenger": {"word_pairs": True}},
        {"encoder": "minilm", "challenger": {"encoder": None}},
        {"learner": {"kind": "ftrl"}, "challenger": {"encoder": "minilm"}},
    ],
)
async def test_a_text_is_encoded_once_and_logged(new_worker, encoded, body):
    spec, _ = await create(worker := new_worker(), **body)
    start = (await worker.store.head("m")).cursor
    await predict(new_worker(), id="a", text="first")  # a new worker guesses another style
    await learn(new_worker(), id="a")
    await learn(new_worker(), text="second")
    assert encoded == ["first", "second"]

    logged = map(events.decode, await worker.store.read("m", start, 10**6))
    for example, text in zip(logged, ["first", "second"], strict=True):
        for style in (spec.style, spec.challenger_style or spec.style):
            expected = meaning_of(text, "minilm") if style.encoder else b""
            assert example.row_in(style).meaning == expected


async def test_an_amendment_and_a_rebuild_have_the_meaning(new_worker, monkeypatch):
    await create(worker := new_worker(), encoder="minilm")
    await learn(worker, id="a", text="first")
    taught, apply = [], Model.apply_events
    monkeypatch.setattr(Model, "apply_events", lambda m, own: taught.extend(own) or apply(m, own))
    await learn(worker, id="a", label=-1, amend=True)
    assert (await scheduling.status(worker, "m", 50)).state == "done"
    found = {(own.amends, own.row.meaning) for own in taught if isinstance(own, events.Example)}
    assert found == {(amends, meaning_of("first", "minilm")) for amends in (True, False)}


async def test_a_resend_may_get_another_vector(new_worker, monkeypatch):
    await create(worker := new_worker(), encoder="minilm")
    first, meaning = await predict(worker, id="a", text="first"), Encoder.meaning
    monkeypatch.setattr(Encoder, "meaning", lambda self, text: meaning(self, f"{text}!"))
    assert await predict(worker, id="a", text="first") == first


async def test_no_spec_is_stored_with_a_missing_encoder(new_worker, set_up_own):
    await create(worker := new_worker(), encoder="own")
    await create(worker, "plain")
    export = await exports.write(worker, "m", None, True)
    set_up_own(False)
    for request in (
        partial(create, worker, "new", encoder="own"),
        partial(create, worker, "new", challenger={"encoder": "own"}),
        partial(create, worker, "new", copy_from="m"),
        partial(exports.read, worker, "new", export),
        partial(exports.read, worker, "plain", export),
        partial(
            configuring.configure, worker, "plain", ModelChanges(challenger={"encoder": "own"})
        ),
        partial(configuring.rebuild, worker, "plain", RebuildRequest(encoder="own"), 0),
        partial(configuring.rebuild, worker, "m", RebuildRequest(), 0),
    ):
        with pytest.raises(UnusableEncoder, match="DRIFTLINE_ENCODERS"):
            await request()
    assert await worker.store.names("", 10) == ["m", "plain"]
    assert (await worker.store.head("plain")).cursor.position == 0


async def test_a_worker_without_the_encoder_does_what_needs_none(new_worker, set_up_own):
    await create(worker := new_worker(), encoder="own")
    await predict(worker, id="a", text="first")
    set_up_own(False)
    for send in (predict, learn):
        with pytest.raises(MissingEncoder, match="'own'"):
            await send(new_worker(), text="second")
    assert (await learn(new_worker(), id="a")).revision == 1
    await create(worker, encoder="own")  # a resend
    await configuring.configure(worker, "m", ModelChanges(window=10))
    await configuring.rebuild(worker, "m", RebuildRequest(encoder=None), 50)
    assert (await models.spec_of(worker, "m")).encoder is None
    assert (await learn(worker, text="second")).status == "learned"


async def test_words_are_erased_without_the_encoder_and_the_rest_later(
    new_worker, set_up_own, monkeypatch
):
    monkeypatch.setattr(scheduling, "_QUIET_SECONDS", 0.01)
    await create(worker := new_worker(), encoder="own")
    await learn(worker, id="a", text="secret")
    await learn(worker, id="b", text="public", label=-1)
    set_up_own(False)
    await examples.erase(worker, "m", examples.Selection(id="a"), 0)
    # Stopped with its lease, the worker would hold up the next one.
    while (own := (await worker.store.head("m")).archive).withdrawn or own.progress:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    await worker.rebuilds.aclose()
    assert b"secret" not in await exports.write(worker, "m", None, False)
    assert (await scheduling.status(worker, "m")).is_unfinished

    set_up_own(True)
    done = await scheduling.status(new_worker(), "m", 50)
    assert (done.state, done.reasons, done.method) == ("done", ["erasure"], "from_start")
