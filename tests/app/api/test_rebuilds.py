"""What the archive lets a model become: other classes, another order, and another spec."""

import pytest

from benchmarks.processes import wait_until
from tests.support.tickets import QUEUES, tickets

TICKETS, PROBES = tickets(300), tickets(90, seed=1)


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=pytest.mark.slow)])
def server(request):
    """`test_archive.py` shows that the stores are alike, so one is enough for most runs."""
    return request.getfixturevalue(f"{request.param}_server")


def mapped(items, **names):
    return [item | {"label": names.get(item["label"], item["label"])} for item in items]


class TestRenaming:
    def test_it_changes_no_answer_and_needs_no_archive(self, new):
        desk = new(TICKETS, max_examples=0, class_weights={"sales": 2})
        desk.predict(id="waits", text=PROBES[0]["text"])
        before = desk.answers(PROBES)

        spec = desk.patch(rename_classes={"sales": "deals"})

        assert (spec["classes"], spec["class_weights"]) == (
            ["billing", "deals", "legal"],
            {"deals": 2},
        )
        assert repr(desk.answers(PROBES)) == repr(before).replace("'sales'", "'deals'")
        assert desk.feedback(id="waits", label="sales")["status"] == "learned"
        assert desk.feedback(id="waits", label="deals")["status"] == "duplicate"
        assert desk.patch(rename_classes={"sales": "deals"}) == spec
        assert desk.events() == [("rename", '"sales" to "deals"')]

    def test_earlier_checkpoints_and_exports_still_fit(self, new, http):
        desk = new(tickets(50, ["ham", "spam"]), classes=["ham", "spam"], positive_class="ham")
        desk.checkpoint("before")
        file = desk.export()
        desk.patch(rename_classes={"ham": "good"})

        desk.roll_back("before")
        http.post(f"/models/{desk.name}/import", content=file).raise_for_status()

        assert (desk.spec()["classes"], desk.spec()["positive_class"]) == (["good", "spam"], "good")

    def test_names_can_be_swapped_in_three_steps(self, new):
        desk = new(TICKETS)
        for old, name in ("sales", "x"), ("legal", "sales"), ("x", "legal"):
            desk.patch(rename_classes={old: name})

        assert desk.accuracy(mapped(PROBES, sales="legal", legal="sales")) > 0.95

    @pytest.mark.parametrize(
        ("names", "cause"),
        [
            ({"unknown": "x"}, "not one of the classes"),
            ({"sales": "legal", "legal": "sales"}, "two PATCHes"),
            ({"sales": "billing", "legal": "billing"}, "two classes or more"),
            ({"sales": ""}, "1 to 256 characters"),
        ],
    )
    def test_one_that_cannot_be_made_changes_nothing(self, new, http, names, cause):
        desk = new()

        reply = http.patch(f"/models/{desk.name}", json={"rename_classes": names})

        assert reply.status_code == 422
        assert cause in reply.json()["detail"]
        assert desk.spec()["classes"] == QUEUES


class TestMerging:
    FOUR = (*QUEUES, "refunds")
    TAUGHT, PROBES = tickets(400, FOUR), tickets(100, FOUR, seed=1)

    def test_it_is_as_good_as_mapping_the_names_by_hand(self, new):
        desk = new(self.TAUGHT, classes=list(self.FOUR))

        spec = desk.patch(rename_classes={"refunds": "billing"})

        twin = new(mapped(self.TAUGHT, refunds="billing"))
        assert (spec["classes"], spec["former_classes"]) == (QUEUES, {"refunds": "billing"})
        assert (spec["rebuild"]["state"], spec["rebuild"]["reasons"]) == ("done", ["merge"])
        assert desk.answers(self.PROBES) == twin.answers(self.PROBES)
        assert desk.stats()["window"] == twin.stats()["window"]
        assert {line["label"] for line in desk.examples()} == set(QUEUES)

    @pytest.mark.parametrize("max_examples", [0, 30])
    def test_without_all_examples_both_classes_stay_known(self, new, max_examples):
        desk = new(self.TAUGHT, classes=list(self.FOUR), max_examples=max_examples)
        desk.predict(id="waits", text="refunds1 refunds2 refunds3")

        desk.patch(rename_classes={"refunds": "billing"})

        assert desk.accuracy(mapped(self.PROBES, refunds="billing")) > 0.95
        assert desk.feedback(id="waits", label="refunds")["was_correct"] is True
        desk.teach(tickets(300, self.FOUR, seed=3, prefix="later"))
        assert desk.accuracy(mapped(self.PROBES, refunds="billing")) > 0.95
        assert list(desk.stats()["window"]["confusion"]) == QUEUES

    def test_it_is_undone_by_a_rollback_or_with_the_later_labels_by_a_rebuild(self, new):
        desks = [new(self.TAUGHT[:300], classes=list(self.FOUR)) for _ in range(2)]
        before = desks[0].answers(self.PROBES)
        for desk in desks:
            desk.patch(rename_classes={"refunds": "billing"})
            desk.teach(self.TAUGHT[300:])

        desks[0].roll_back("undo")
        desks[1].rebuild(former_classes={})

        assert desks[0].answers(self.PROBES) == before
        twin = new(self.TAUGHT, classes=list(self.FOUR))
        assert desks[1].answers(self.PROBES) == twin.answers(self.PROBES)

    def test_a_resend_is_a_duplicate_under_either_name(self, new):
        desk = new(self.TAUGHT, classes=list(self.FOUR))
        desk.patch(rename_classes={"refunds": "billing"})

        replies = desk.teach(self.TAUGHT + mapped(self.TAUGHT, refunds="billing"))

        assert {reply["status"] for reply in replies} == {"duplicate"}

    def test_the_settings_of_a_merged_class_come_back_with_it(self, new):
        settings = {
            "class_weights": {"refunds": 4},
            "retired_classes": ["refunds"],
            "on_expiry": {"label": "refunds"},
        }
        desk = new(self.TAUGHT[:50], classes=list(self.FOUR), **settings)
        before = desk.spec()

        merged = desk.patch(rename_classes={"refunds": "billing"})
        desk.roll_back("undo")

        assert (merged["class_weights"], merged["retired_classes"]) == ({}, [])
        assert merged["on_expiry"]["label"] == "billing"
        assert desk.spec() == before

    def test_classes_can_be_added_afterwards(self, new, http):
        desk = new(classes=list(self.FOUR))
        desk.patch(rename_classes={"refunds": "billing"})

        stale = http.patch(f"/models/{desk.name}", json={"classes": [*self.FOUR, "other"]})

        assert "was merged into" in stale.json()["detail"]
        assert desk.patch(classes=[*QUEUES, "other"])["classes"] == [*QUEUES, "other"]


class TestSortedLabels:
    def test_a_class_that_is_seeded_in_a_row_hurts_no_other_and_is_then_known(self, new):
        desk, seeds = new(TICKETS), tickets(60, ["refunds"], prefix="seed")
        before = desk.accuracy(PROBES)

        spec = desk.patch(classes=[*QUEUES, "refunds"])
        for start in range(0, 60, 5):
            desk.teach(seeds[start : start + 5])
            assert desk.accuracy(PROBES) >= before - 0.012

        assert spec["rebuild"]["reasons"] == ["new_class"]
        assert desk.rebuilt()["reasons"] == ["sorted_labels"]
        assert desk.accuracy(PROBES) >= before - 0.012
        assert desk.accuracy(tickets(50, ["refunds"], seed=5)) > 0.95

    def test_a_sorted_batch_is_mixed_and_the_stats_still_tell_how_it_came(self, new):
        desk = new(sorted(TICKETS, key=lambda item: item["label"]))
        before = desk.stats()

        assert desk.rebuilt()["state"] == "done"

        assert desk.accuracy(PROBES) > 0.95
        assert desk.stats()["problems"] == before["problems"] != []

    def test_a_frozen_model_is_rebuilt_for_a_new_class_only_once_it_learns_again(self, new):
        desk = new(TICKETS)

        assert "rebuild" not in desk.patch(frozen=True, classes=[*QUEUES, "refunds"])
        assert desk.rebuilt()["state"] == "none"

        desk.patch(frozen=False)
        wait_until(lambda: ("rebuild", "from_start: new_class") in desk.events())

    def test_a_named_algorithm_keeps_the_order(self, new):
        desk = new(sorted(TICKETS, key=lambda item: item["label"]), learner={"kind": "salc"})

        assert desk.rebuilt()["state"] == "none"


class TestAnotherSpec:
    def test_a_rebuild_gives_the_model_that_the_spec_would_have_and_can_be_undone(self, new):
        desk, changes = (
            new(TICKETS),
            {"learner": {"kind": "ftrl"}, "word_pairs": True, "window": 50},
        )
        before = desk.answers(PROBES)

        rebuild = desk.rebuild(**changes)

        twin = new(TICKETS, **changes)
        assert (rebuild["state"], rebuild["progress"]) == ("done", 1)
        assert desk.spec() | {"name": ""} == twin.spec() | {"name": ""}
        assert (desk.answers(PROBES), desk.figures()) == (twin.answers(PROBES), twin.figures())
        desk.roll_back("undo")
        assert desk.answers(PROBES) == before
        assert desk.rebuilt()["state"] == "none"

    def test_a_challenger_learns_the_archive_first_and_flattens_in_its_own_way(self, new):
        own = {"learner": {"kind": "ftrl"}, "word_pairs": True}
        desk = new(TICKETS[:200])
        before = desk.answers(PROBES)

        desk.patch(challenger=own)
        assert desk.answers(PROBES) == before
        desk.teach(TICKETS[200:250])
        for item in TICKETS[250:]:
            desk.predict(id=item["id"], text=item["text"])
        desk.teach([{"id": item["id"], "label": item["label"]} for item in TICKETS[250:275]])
        compared = desk.stats()["contest"]["labels"]
        desk.promote()
        desk.teach([{"id": item["id"], "label": item["label"]} for item in TICKETS[275:]])

        assert compared == 75
        assert desk.answers(PROBES) == new(TICKETS, **own).answers(PROBES)

    def test_a_challenger_that_has_learned_nothing_is_not_promoted(self, new, http):
        desk = new(TICKETS, max_examples=0)
        desk.patch(challenger={"learner": {"kind": "ftrl"}})

        reply = http.post(f"/models/{desk.name}/promote")

        assert (reply.status_code, reply.json()["code"]) == (409, "untaught_challenger")

    def test_without_all_examples_another_learner_only_becomes_the_challenger(self, new):
        desk = new(TICKETS, max_examples=100)
        before = desk.answers(PROBES)

        assert desk.rebuild(learner={"kind": "ftrl"})["method"] == "challenger"
        assert desk.answers(PROBES) == before
        assert desk.stats()["contest"]["challenger"]["nonzero_weights"] > 0

        rebuild = desk.rebuild(learner={"kind": "salc"}, forget_unkept=True)
        assert (rebuild["method"], desk.spec()["learner"]["kind"]) == ("from_start", "salc")
        assert desk.stats()["labels"] == 100

    @pytest.mark.parametrize(
        "changes", [{"classes": ["billing"]}, {"learner": {"kind": "x"}}, {"copy_from": "a"}]
    )
    def test_a_spec_that_is_not_valid_is_refused_at_once(self, new, http, changes):
        desk = new(TICKETS[:10])

        assert http.post(f"/models/{desk.name}/rebuild", json=changes).status_code == 422
        assert desk.rebuilt()["state"] == "none"

    def test_a_model_without_examples_is_not_made_blank(self, new, http):
        desk = new(TICKETS, max_examples=0)

        reply = http.post(f"/models/{desk.name}/rebuild", json={"forget_unkept": True})

        assert reply.status_code == 422
        assert desk.accuracy(PROBES) > 0.95
