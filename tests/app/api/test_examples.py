"""The archive over HTTP: what is kept, and who may read it."""

import json

import pytest

from benchmarks.processes import wait_until
from tests.support.tickets import QUEUES, Desk, tickets


@pytest.fixture
def desk(http, name):
    return Desk(http, name)


def test_examples_are_kept_as_they_were_sent_however_their_labels_came(desk, http, name):
    pretty = '{"model": "%s", "label": "sales", "features": {\n"n": 1.50,\n"to": {"zip": "01"}}}'
    http.post("/feedback", content=pretty % name, headers={"Content-Type": "application/json"})
    desk.predict(id=7, text={"subject": "Größe 特価", "body": None})
    desk.predict(id="waits", text="no label yet")
    desk.feedback(id=7, label="billing", weight=2, features={})
    desk.predict(id="redone", text="a first try")
    desk.feedback(id="redone", label="legal", text="=1+1\nagain")

    reply = http.get(f"/models/{name}/examples")
    lines = [json.loads(line) for line in reply.text.splitlines()]

    assert reply.headers["content-type"] == "application/x-ndjson"
    assert '"features":{"n":1.50,"to":{"zip":"01"}}' in reply.text
    assert all(line.pop("time").endswith("Z") and line.pop("status") == "learned" for line in lines)
    assert lines == [
        {"label": "sales", "features": {"n": 1.5, "to": {"zip": "01"}}, "weight": 1, "revision": 1},
        {
            "id": "7",
            "label": "billing",
            "text": {"subject": "Größe 特価", "body": None},
            "weight": 2,
            "revision": 2,
        },
        {"id": "redone", "label": "legal", "text": "=1+1\nagain", "weight": 1, "revision": 3},
    ]
    assert desk.stats()["examples"] == 3


def test_a_null_field_is_left_out_and_a_text_without_words_stays(desk):
    desk.feedback(text="...", features=None, label="sales")

    (line,) = desk.examples()

    assert (line["text"], "features" in line) == ("...", False)


def test_a_listing_pages_and_selects(desk):
    desk.teach(tickets(450))
    every = desk.examples()

    paged = desk.examples(limit=300)
    paged += desk.examples(limit=300, from_revision=paged[-1]["revision"] + 1)

    assert paged == every
    assert [line["revision"] for line in every] == list(range(1, 451))
    assert desk.examples(id="t17") == [every[17]]
    assert desk.examples(id="unknown") == []
    assert desk.examples(from_revision=199, to_revision=202) == every[198:202]
    desk.feedback(id="later", text="later", label="sales")
    (later,) = desk.examples(id="later")
    assert desk.examples(from_time=later["time"]) == [later]
    assert desk.examples(to_time=every[-1]["time"]) == every


@pytest.mark.parametrize(
    ("method", "query", "cause"),
    [
        ("DELETE", {}, "Say which examples"),
        ("DELETE", {"id": "t1", "from_revision": 1}, "not both"),
        ("DELETE", {"from_revision": 5, "to_revision": 4}, "is after"),
        ("DELETE", {"from_time": "2026-01-01T10:00:00"}, "timezone"),
        ("GET", {"from_time": "2026-01-02T00:00Z", "to_time": "2026-01-01T00:00Z"}, "is after"),
    ],
)
def test_a_selection_that_is_unclear_is_refused(desk, http, name, method, query, cause):
    desk.teach(tickets(10))

    reply = http.request(method, f"/models/{name}/examples", params=query)

    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
    assert len(desk.examples()) == 10


def test_rare_classes_outlast_common_ones(desk):
    desk.patch(max_examples=100, frozen=True)
    desk.teach([{"text": f"rare {n}", "label": "legal"} for n in range(10)])
    desk.teach([{"text": f"common {n}", "label": QUEUES[n % 2]} for n in range(1000)])

    kept = desk.examples()

    assert len(kept) == 100
    assert [line["text"] for line in kept[:10]] == [f"rare {n}" for n in range(10)]
    assert min(int(line["text"].split()[1]) for line in kept[10:]) >= 900


def test_bytes_and_age_bound_the_archive(desk):
    desk.patch(max_example_bytes=30_000)
    desk.teach([{"text": "x" * 2500, "label": QUEUES[n % 2]} for n in range(40)])
    assert len(desk.examples()) == 10  # of about 2,900 bytes each

    desk.patch(example_ttl_seconds=0.5)
    desk.feedback(text="soon too old", label="sales")
    wait_until(lambda: not desk.examples())


def test_with_max_examples_0_none_is_kept_and_an_amendment_needs_its_instance(desk, http, name):
    desk.teach(tickets(10))
    desk.patch(max_examples=0)
    desk.predict(id="a", text="my invoice")
    desk.feedback(id="a", label="sales")

    alone = http.post("/feedback", json={"model": name, "id": "a", "label": "legal", "amend": True})
    whole = desk.feedback(id="a", text="my invoice", label="legal", amend=True)

    assert desk.examples() == []
    assert (alone.status_code, alone.json()["code"]) == (404, "unknown_id")
    assert "send its instance" in alone.json()["detail"]
    assert (whole["status"], whole["rebuild"]) == ("learned", None)


def test_neither_a_copy_nor_an_export_has_the_examples(desk, http, name):
    desk.feedback(text="Secret, Sentence!", label="sales")
    desk.predict(text="Secret, Sentence!")
    copy = Desk(http, f"{name}-copy", copy_from=name)

    assert copy.examples() == []
    assert b"Secret, Sentence!" not in http.get(f"/models/{name}/export").content


def test_an_import_leaves_the_archive_and_its_bounds_alone(desk, http, name):
    other = Desk(http, f"{name}-other", classes=QUEUES, max_examples=0)
    desk.teach(tickets(10))

    file = http.get(f"/models/{other.name}/export").content
    http.post(f"/models/{name}/import", content=file).raise_for_status()

    assert desk.spec()["max_examples"] == 100_000
    assert {line["status"] for line in desk.examples(rolled_back=True)} == {"rolled_back"}
    assert desk.stats()["examples"] == 10


def test_assumed_held_and_unlearned_labels_are_kept_as_such(desk):
    desk.patch(on_expiry={"label": "sales", "weight": 0.5})
    desk.predict(id="silent", text="nobody answers")
    desk.predict(id="reported", text="a lawsuit")
    desk.feedback(id="reported", label="legal")
    assert [(line["id"], line["status"]) for line in desk.examples()] == [("reported", "held")]

    desk.patch(label_ttl_seconds=0.001)
    desk.patch(frozen=True)
    desk.feedback(id="frozen", text="only scored", label="billing")

    assert [(e["id"], e["label"], e["weight"], e["status"]) for e in desk.examples()] == [
        ("silent", "sales", 0.5, "assumed"),
        ("reported", "legal", 1, "learned"),
        ("frozen", "billing", 1, "not_learned"),
    ]
