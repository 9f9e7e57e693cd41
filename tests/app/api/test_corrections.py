"""Relabelling and erasing: the model becomes a twin that never saw the mistake."""

import pytest

from benchmarks.processes import wait_until
from tests.support.tickets import QUEUES, Desk, tickets

TICKETS, PROBES = tickets(300), tickets(60, seed=1)


@pytest.fixture(params=["redis", pytest.param("sqlite", marks=pytest.mark.slow)])
def server(request):
    """`test_archive.py` shows that the stores are alike, so one is enough for most runs."""
    return request.getfixturevalue(f"{request.param}_server")


def wrong(item):
    return item | {"label": QUEUES[QUEUES.index(item["label"]) - 1]}


def assert_twins(desk, twin):
    assert desk.answers(PROBES) == twin.answers(PROBES)
    assert desk.figures() == twin.figures()


@pytest.mark.parametrize("spec", [{}, {"learner": {"kind": "salc"}, "drift": {"kind": "ddm"}}])
def test_after_relabelling_by_id_alone_the_model_is_a_twin_that_only_saw_the_right_labels(
    new, spec
):
    right = [item | {"weight": 2} if n == 40 else item for n, item in enumerate(TICKETS)]
    mistakes = (40, 150, 299)
    desk = new([wrong(item) if n in mistakes else item for n, item in enumerate(right)], **spec)

    replies = desk.teach(
        [{"id": f"t{n}", "label": right[n]["label"], "amend": True} for n in mistakes]
    )
    # Nobody asks for it, and it comes by itself.
    wait_until(lambda: ("rebuild", "from_start: relabel") in desk.events())

    assert {(reply["status"], reply["rebuild"]) for reply in replies} == {("learned", "from_start")}
    assert_twins(desk, new(right, **spec))
    assert [kind for kind, _ in desk.events()].count("rebuild") == 1
    assert desk.stats()["amended_labels"] == 3
    assert desk.examples(id="t40")[0]["label"] == right[40]["label"]


@pytest.mark.parametrize("earlier", [0, 4, 200])
def test_the_verdict_is_right_at_once(new, earlier):
    desk = new(tickets(earlier, ["ham", "spam"]), classes=["ham", "spam"])
    desk.predict(id="mail", text="lunch on friday with grandma")
    desk.feedback(id="mail", label="spam")

    desk.feedback(id="mail", label="ham", amend=True)

    assert desk.predict(text="lunch on friday with grandma")["prediction"] == "ham"


def test_a_relabelled_prediction_is_scored_by_the_answer_that_was_served(new):
    desk = new(TICKETS)
    answer = desk.predict(id="a", text=PROBES[0]["text"])["prediction"]
    desk.feedback(id="a", label=wrong({"label": answer})["label"])
    assert desk.stats()["reported_mistakes"] == 1

    desk.feedback(id="a", label=answer, amend=True)
    desk.rebuilt()

    stats = desk.stats()
    assert (stats["reported_mistakes"], stats["scored_predictions"], stats["labels"]) == (0, 1, 301)


def test_a_rollback_undoes_a_relabelling_which_can_then_be_made_again(new):
    desk, amendment = new(TICKETS), wrong(TICKETS[5]) | {"text": "redacted", "amend": True}
    desk.checkpoint("before")
    desk.feedback(**amendment)

    desk.roll_back("before")
    desk.rebuild()

    assert desk.answers(PROBES) == new(TICKETS).answers(PROBES)
    assert desk.examples(id="t5")[0].items() >= TICKETS[5].items()
    assert [desk.feedback(**amendment)["status"] for _ in range(2)] == ["learned", "duplicate"]
    assert desk.examples(id="t5")[0]["text"] == "redacted"


@pytest.mark.parametrize("max_examples", [1000, 100])
def test_an_instance_that_was_replaced_is_erased_with_its_example(new, max_examples):
    desk = new(TICKETS, max_examples=max_examples)
    desk.feedback(id="s", text="surname", label="sales")
    desk.checkpoint("with")
    reply = desk.feedback(id="s", text="redacted", label="sales", amend=True)
    assert (reply["status"], desk.examples(id="s")[0]["text"]) == ("learned", "redacted")

    desk.erase(id="s")

    assert b"surname" not in desk.export() + desk.export(checkpoint="with")


def test_a_batch_may_amend_a_label_that_it_gave_itself(new):
    desk = new()

    replies = desk.teach(
        [TICKETS[0], {"id": "t0", "label": wrong(TICKETS[0])["label"], "amend": True}]
    )

    assert [reply["status"] for reply in replies] == ["learned", "learned"]
    assert desk.examples()[0]["label"] == wrong(TICKETS[0])["label"]


def test_an_assumed_label_can_be_relabelled_long_after_its_prediction_expired(new):
    desk = new(TICKETS, on_expiry={"label": "sales"})
    desk.predict(id="late", text="a lawsuit")
    desk.patch(label_ttl_seconds=0.001)

    desk.feedback(id="late", label="legal", amend=True)
    desk.rebuilt()

    assert (desk.stats()["assumed_labels"], desk.stats()["labels"]) == (0, 301)
    assert desk.feedback(id="late", label="legal")["status"] == "duplicate"


@pytest.mark.parametrize(
    "spec",
    [
        {"word_pairs": True},
        {"learner": {"kind": "boa", "dimension": 1000}},
        {"challenger": {"learner": {"kind": "ftrl"}}},
    ],
)
def test_after_an_erasure_the_model_is_a_twin_that_never_saw_it_and_its_words_are_gone(new, spec):
    desk = new(TICKETS[:100], **spec)
    desk.checkpoint("early")
    desk.teach(TICKETS[100:])
    desk.checkpoint("late")
    desk.roll_back("early")
    desk.roll_back("undo")
    assert b"ownt150x" in desk.export(checkpoint="late")

    erasure = desk.erase(id="t150")

    assert (erasure["erased"], erasure["rebuild"]["state"]) == (1, "done")
    assert_twins(desk, new(TICKETS[:150] + TICKETS[151:], **spec))
    for file in [desk.export(), *(desk.export(checkpoint=own) for own in ("late", "undo"))]:
        assert b"ownt150x" not in file
        assert b"ownt151x" in file
    assert desk.examples(id="t150") == []
    assert desk.feedback(**TICKETS[150])["status"] == "duplicate"


def test_erasing_a_bad_batch_keeps_the_labels_around_it_and_can_be_undone(new):
    desk = new(TICKETS[:150])
    bad = desk.teach([wrong(item) for item in tickets(120, seed=2, prefix="bad")])
    desk.teach(TICKETS[150:])
    damaged = [answer[0] for answer in desk.answers(PROBES)]

    erasure = desk.erase(from_revision=bad[0]["revision"], to_revision=bad[-1]["revision"])

    assert erasure["erased"] == 120
    assert_twins(desk, new(TICKETS))
    desk.roll_back("undo")
    assert [answer[0] for answer in desk.answers(PROBES)] == damaged
    assert b"ownbad" not in desk.export()


def test_an_erased_example_cannot_be_erased_or_relabelled_again(new, http):
    desk = new(TICKETS[:10])
    desk.erase(id="t3")
    amendment = {"id": "t3", "label": wrong(TICKETS[3])["label"], "amend": True}

    assert http.delete(f"/models/{desk.name}/examples?id=t3").status_code == 404
    assert http.post("/feedback", json={"model": desk.name, **amendment}).status_code == 404


def test_erasing_a_held_label_keeps_it_from_maturing(new):
    desk = new(TICKETS[:50], on_expiry={"label": "sales"})
    desk.predict(id="held", text="uniqueword")
    desk.feedback(id="held", label="legal")

    desk.erase(id="held")
    desk.patch(label_ttl_seconds=0.001)

    assert (desk.stats()["held"], desk.stats()["labels"]) == (0, 50)
    assert b"uniqueword" not in desk.export()


def test_a_rebuild_does_not_bring_back_what_a_rollback_undid(new):
    desk = new(TICKETS[:150])
    desk.checkpoint("good")
    desk.teach([wrong(item) for item in tickets(50, seed=2, prefix="bad")])
    desk.roll_back("good")
    desk.teach(TICKETS[150:])

    desk.rebuild()

    assert desk.answers(PROBES) == new(TICKETS).answers(PROBES)
    assert (len(desk.examples()), len(desk.examples(rolled_back=True))) == (300, 350)


def test_a_rebuild_learns_frozen_assumed_and_matured_labels_as_they_were_learned(new):
    desk = new(TICKETS[:100], on_expiry={"as_served": True, "weight": 0.25})
    for item in TICKETS[100:110]:
        desk.predict(id=item["id"], text=item["text"])
    desk.patch(label_ttl_seconds=0.001)
    desk.patch(frozen=True, on_expiry=None)
    desk.teach(TICKETS[110:150])
    desk.patch(frozen=False)
    desk.teach(TICKETS[150:])
    before = desk.answers(PROBES), desk.figures()

    assert desk.rebuild()["method"] == "from_start"

    assert (desk.answers(PROBES), desk.figures()) == before


class TestWhenNotAllExamplesAreKept:
    def test_a_checkpoint_from_before_the_example_still_gives_the_twin(self, new):
        desk = new(TICKETS[:200], max_examples=150)
        desk.checkpoint("base")
        desk.teach([*TICKETS[200:250], wrong(TICKETS[250]), *TICKETS[251:280]])
        desk.checkpoint("spoiled")
        desk.teach(TICKETS[280:])

        reply = desk.feedback(id="t250", label=TICKETS[250]["label"], amend=True)
        desk.rebuilt()
        erasure = desk.erase(id="t290")

        assert reply["rebuild"] == erasure["rebuild"]["method"] == "from_checkpoint"
        twin = new(TICKETS[:290] + TICKETS[291:], max_examples=149)
        assert desk.answers(PROBES) == twin.answers(PROBES)
        assert desk.stats()["window"] == twin.stats()["window"]

    @pytest.mark.parametrize("kind", ["auto", "salc", "ftrl", "boa"])
    def test_without_one_the_model_keeps_what_it_knows_and_loses_the_words(self, new, kind):
        desk = new(TICKETS, max_examples=100, learner={"kind": kind})
        before = desk.accuracy(PROBES)
        assert b"ownt299x" in desk.export()

        erasure = desk.erase(id="t299")

        assert erasure["rebuild"]["method"] == "in_place"
        assert "keeps what it knows" in erasure["rebuild"]["detail"]
        assert b"ownt299x" not in desk.export()
        assert b"ownt298x" in desk.export()
        assert desk.accuracy(PROBES) >= before - 0.02

    def test_words_that_the_examples_no_longer_kept_had_too_are_spared(self, new, http, name):
        desk = Desk(http, f"{name}-copy", copy_from=new(TICKETS).name)
        desk.feedback(id="only", text="billing1 any1 surname", label="sales")
        desk.feedback(id="only", label="billing", amend=True)

        desk.erase(id="only")

        assert b"surname" not in desk.export()
        assert b"word:any1\xff" in desk.export()

    def test_a_word_goes_with_the_last_of_several_examples_that_had_it(self, new):
        desk = new(TICKETS, max_examples=100)
        desk.teach([{"id": n, "text": "surname", "label": QUEUES[n % 3]} for n in range(6)])
        desk.checkpoint("with")

        for n in range(6):
            assert b"surname" in desk.export(checkpoint="with")
            desk.erase(id=n)

        assert b"surname" not in desk.export() + desk.export(checkpoint="with")

    def test_a_word_goes_though_its_relabelling_was_repeated(self, new):
        desk = new(TICKETS, max_examples=20, learner={"kind": "salc"}, preprocess="auto")
        desk.feedback(
            id="s", text="surname " + " ".join(f"sales{n}" for n in range(25)), label="sales"
        )
        desk.feedback(id="s", label="legal", amend=True)
        assert b"surname" in desk.export()

        desk.erase(id="s")

        assert b"surname" not in desk.export()

    def test_a_relabelling_says_that_the_first_label_stays_learned(self, new):
        desk = new([*TICKETS[:299], wrong(TICKETS[299])], max_examples=20)

        reply = desk.feedback(id="t299", label=TICKETS[299]["label"], amend=True)

        assert (reply["status"], reply["rebuild"]) == ("learned", None)
        assert desk.rebuilt()["state"] == "none"

    def test_a_span_that_reaches_past_the_archive_says_so(self, new):
        desk = new(TICKETS, max_examples=20)
        desk.teach(tickets(5, prefix="later"))
        desk.feedback(id="last", text="last", label="sales")

        recent = desk.erase(from_time=desk.examples(id="last")[0]["time"])
        erasure = desk.erase(from_revision=100)

        assert (recent["erased"], erasure["erased"]) == (1, 19)
        assert "stay learned" not in recent["detail"]
        assert "stay learned" in erasure["detail"]
        assert desk.accuracy(PROBES) > 0.9
