"""A figure that the labels cannot support is left out, and the command says why."""

import html
import json
import re

import pytest

from app.cli import demo
from app.cli.evaluation import summary
from app.cli.output import console
from tests.support.streams import tickets

CLASSES = ["ham", "spam"]
MIXED = tickets(400, CLASSES)
SORTED = sorted(MIXED, key=lambda row: row["label"])
SPAM = [row for row in MIXED if row["label"] == "spam"]
UNFAIR = pytest.mark.parametrize(("rows", "code"), [(SPAM, "one_class"), (SORTED, "sorted_labels")])


def spec(**fields):
    return "--spec", json.dumps({"name": "mine", "classes": CLASSES} | fields)


def flat(text):
    return " ".join(text.split())


def charts_in(page):
    return [json.loads(html.unescape(data)) for data in re.findall('data-chart="(.*?)"', page)]


def codes(problems):
    return [problem["code"] for problem in problems]


@pytest.fixture
def evaluate(invoke, write, tmp_path):
    """Gives the table, the JSON and the report."""

    def evaluate(rows, *flags):
        command, report = ("evaluate", write(rows), "--keep-order", *flags), tmp_path / "r.html"
        table = flat(invoke(*command, "--report", report).stdout)
        return table, json.loads(invoke(*command, "--json").stdout), report.read_text("utf-8")

    return evaluate


@UNFAIR
def test_evaluate_gives_the_reason_in_place_of_the_figures(evaluate, rows, code):
    table, data, page = evaluate(rows, *spec())
    (result,) = data["results"]
    assert [result[key] for key in ("accuracy", "recent_accuracy", "recent_f1")] == [None] * 3
    assert data["baselines"] == {"majority": None, "last_label": None}
    assert code in codes(result["problems"])
    assert "%" not in table
    assert "majority - last label -" in table
    assert f"problem: {code} (spec 1) {result['problems'][0]['message']}" in table
    assert f"problem: {code} (spec 1)" in page
    assert "%</td>" not in page
    assert not any(chart["baselines"] for chart in charts_in(page))


def test_a_file_of_one_class_has_no_accuracy_chart(evaluate):
    *_, page = evaluate(SPAM, *spec())
    assert "There is no chart" in page
    assert [chart["title"] for chart in charts_in(page)] == ["Nonzero weights"]


def test_a_sound_file_has_its_figures_and_no_remarks(evaluate):
    table, data, page = evaluate(MIXED, *spec())
    assert data["results"][0]["problems"] == []
    assert f"majority {data['baselines']['majority']:.1%}" in table
    assert "(spec 1)" not in table + page
    assert list(charts_in(page)[0]["baselines"]) == ["majority", "last label"]


def test_a_test_file_of_one_class_has_its_own_problem(evaluate, write):
    table, data, _ = evaluate(MIXED, *spec(), "--test", write(SPAM, "test"))
    (result,) = data["results"]
    assert (result["test_accuracy"], result["test_f1"], result["problems"]) == (None, None, [])
    assert codes(result["test_problems"]) == ["one_class"]
    assert "problem in --test: one_class" in table


def test_a_sorted_test_file_scores_as_a_mixed_one(evaluate, write):
    results = [
        evaluate(MIXED[:50], "--spec", "auto", "--test", write(rows, "test"))[1]["results"][0]
        for rows in (MIXED, SORTED)
    ]
    assert results[0]["test_accuracy"] == results[1]["test_accuracy"] > 0.5


def test_a_window_of_one_class_is_named_even_if_it_is_no_problem(evaluate):
    table, data, _ = evaluate(SORTED, *spec(window=50), "--delay", 5)
    assert data["results"][0]["recent_f1"] is None
    assert "no recent F1 (spec 1)" in table


def test_held_labels_count_once_among_the_rows(evaluate):
    table, data, page = evaluate(MIXED, *spec(on_expiry={"label": "ham"}), "--delay", 5)
    stats = data["results"][0]["runs"][0]["stats"]
    assert (stats["labels"], stats["assumed_labels"], stats["coverage"]) == (400, 0, 1)
    assert "on_expiry assumes none" in table
    assert charts_in(page)[0]["series"][0]["rows"][-1] == 400


def test_a_mean_needs_every_run():
    assert summary.mean([0.5, 1.0]) == 0.75
    assert summary.mean([0.5, None]) is None


@UNFAIR
def test_replay_gives_the_reason_in_place_of_the_figures(on_model, client, name, write, rows, code):
    client.create_model(name, {"classes": CLASSES})
    shown = flat(on_model("replay", write(rows), "--keep-order").stdout)
    assert "%" not in shown
    assert "no online accuracy" in shown
    assert ("are of one class" in shown) == (code == "one_class")
    assert f"problem: {code}" in shown


def test_replay_judges_its_own_rows_and_not_the_models(on_model, client, name, write):
    on_model("replay", write(MIXED))
    own, models = flat(on_model("replay", write(SPAM[:20])).stdout).split(f"model {name}")
    assert "online accuracy - " in own
    assert f"online accuracy {client.stats(name)['accuracy']:.1%}" in models

    on_model("replay", write(SORTED), "--keep-order")
    own, models = flat(on_model("replay", write(MIXED)).stdout).split(f"model {name}")
    assert re.search(r"online accuracy [\d.]+%", own)
    assert "online accuracy - " in models


def test_a_frozen_model_is_truly_scored_in_any_order(on_model, client, name, write):
    on_model("replay", write(MIXED))
    client.update_model(name, {"frozen": True})
    mixed, in_blocks = (
        re.search(r"online accuracy +(\S+)", on_model("replay", write(rows), "--keep-order").stdout)
        for rows in (MIXED, SORTED)
    )
    assert mixed[1] == in_blocks[1] != "-"


def test_the_demo_draws_no_bar_for_a_missing_figure(client, name):
    client.create_model(name, {"classes": CLASSES})
    client.feedback_batch(name, SPAM)
    with console.capture() as capture:
        console.print(demo._table([client.stats(name)], {name: [1.0, None, 0.5]}))
    assert "█-▁" in capture.get()
    assert "one_class" in capture.get()
