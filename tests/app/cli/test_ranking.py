"""`evaluate` answers "what should I use?"."""

import html
import json
import random
import shlex

import pytest

from app import limits
from tests.support.streams import tickets


def payments(count, fraud_from=0.5):
    """The amount decides, and it is far from 0, so it takes scaling or an intercept."""
    rng = random.Random(count)
    sizes = [rng.random() for _ in range(count)]
    return [
        {
            "features": {"amount": 1000 + 100 * size + rng.gauss(0, 5)},
            "label": "fraud" if size > fraud_from else "clean",
        }
        for size in sizes
    ]


def specs(*each):
    return [word for own in each for word in ("--spec", own)]


def names(results):
    return [own["name"] for own in results]


def flat(text):
    return " ".join(text.split())


@pytest.fixture
def evaluate(invoke, write):
    return lambda rows, *flags: json.loads(invoke("evaluate", write(rows), *flags, "--json").stdout)


@pytest.mark.parametrize(
    ("rows", "tried"),
    [
        (payments(10), ["scaled ftrl", "scaled salc"]),
        (tickets(10, ["a", "b"]), ["word pairs", "scaled ftrl", "scaled salc"]),
        ([{"features": {"a": n}, "label": n} for n in range(51)], ["fewer weights"]),
    ],
    ids=["table", "texts", "many classes"],
)
def test_without_a_spec_a_few_are_tried_and_the_results_are_still_the_defaults(
    evaluate, rows, tried
):
    data = evaluate(rows)
    assert (names(data["results"]), names(data["alternatives"])) == (["auto"], tried)
    assert sorted(names(data["ranking"]["places"])) == sorted(["auto", *tried])
    assert {own["spec"]["preprocess"] for own in data["alternatives"]} == {"auto"}


@pytest.mark.parametrize("flags", [specs("auto"), ["--grid", "window=50"]])
def test_one_spec_that_is_asked_for_stands_alone(evaluate, flags):
    data = evaluate(payments(10), *flags)
    assert (len(data["results"]), data["alternatives"], data["ranking"]) == (1, [], None)


def test_an_alternative_that_the_rows_do_not_fit_is_left_out(invoke, write):
    long = " ".join(f"w{number}" for number in range(limits.FEATURES // 2 + 1))
    rows = [{"text": "hi", "label": "a"}, {"text": long, "label": "b"}]
    result = invoke("evaluate", write(rows), "--json")
    assert names(json.loads(result.stdout)["alternatives"]) == ["scaled ftrl", "scaled salc"]
    assert "Leaving out word pairs." in result.stderr


def test_the_table_the_json_and_the_report_give_one_answer(invoke, evaluate, write, tmp_path):
    rows, report, both = payments(200), tmp_path / "report.html", specs("salc", "auto")
    data = evaluate(rows, *both)
    ranking = data["ranking"]
    first, second = ranking["places"]
    assert names(data["results"]) == ["salc", "auto"]
    assert ranking["winner"] == {"number": 2, "name": "auto", "beyond_noise": True}
    assert ranking["recommended"]["spec"] == data["results"][1]["spec"]
    assert [second["figure"], first["figure"]] == [own["accuracy"] for own in data["results"]]
    assert second["behind"] == first["figure"] - second["figure"] > second["noise"] > 0
    assert ranking["verdict"].endswith("is beyond noise. Keep the default. It needs no spec.")
    unscaled = data["remarks"][0]
    assert unscaled["heading"] == "not scaled (spec 1)"

    printed = invoke("evaluate", write(rows), *both, "--report", report).stdout
    page = html.unescape(report.read_text("utf-8"))
    assert {"recent F1", "‖w‖₀", "majority", "behind", "noise"} < data["legend"].keys()
    for words in (*ranking["verdict"].split(". "), *unscaled.values(), *data["legend"].values()):
        assert words in flat(printed)
        assert words in page


def test_specs_that_are_all_unscaled_need_no_remark(evaluate):
    assert "not scaled" not in str(evaluate(payments(10), *specs("salc", "ftrl"))["remarks"])


def test_a_clear_lead_over_the_default_comes_with_its_spec(evaluate):
    """Only the order of two words tells the classes apart, and the texts are long."""
    rng, filler = random.Random(0), " ".join(f"w{number}" for number in range(70))
    texts = rng.choices(["dog bites man", "man bites dog"], k=200)
    rows = [{"text": f"{text} {filler}", "label": text[:3]} for text in texts]
    ranking = evaluate(rows)["ranking"]
    assert (ranking["recommended"]["name"], ranking["recommended"]["is_default"]) == (
        "word pairs",
        False,
    )
    advice, _, flag = ranking["verdict"].partition("--spec")
    assert "over the default is beyond noise" in advice
    assert json.loads(*shlex.split(flag)) == {"word_pairs": True}


def test_a_lead_within_noise_keeps_the_default(evaluate):
    """The labels are coin tosses, and it takes little luck to beat the default on those."""
    rng = random.Random(1)
    tosses = ([row | {"label": rng.choice("ab")} for row in payments(100)] for _ in range(20))
    rankings = (evaluate(rows)["ranking"] for rows in tosses)
    ranking = next(own for own in rankings if own["winner"]["name"] != "auto")
    assert ranking["winner"]["beyond_noise"] is False
    assert ranking["recommended"]["is_default"]
    assert "within noise. Keep the default, since" in ranking["verdict"]


def test_a_tie_goes_to_the_default_and_few_rows_have_no_noise(evaluate):
    ranking = evaluate(payments(30), *specs('{"word_pairs": true}', "{}"))["ranking"]
    assert [(own["rank"], own["number"], own["noise"]) for own in ranking["places"]] == [
        (1, 2, None),
        (1, 1, None),
    ]
    assert ranking["winner"]["beyond_noise"] is None
    assert "a tie" in ranking["verdict"]
    assert "too few" in ranking["verdict"]


@pytest.mark.parametrize("flags", [[], ["--delay", 5]])
def test_a_rare_class_is_ranked_by_its_average_precision(evaluate, flags):
    data = evaluate(payments(200, fraud_from=0.9), *specs("auto", "salc"), *flags)
    assert data["ranking"]["by"] == "average_precision"
    for place in data["ranking"]["places"]:
        (run,) = data["results"][place["number"] - 1]["runs"]
        assert place["figure"] == pytest.approx(run["stats"]["window"]["average_precision"])


def test_the_rare_class_need_not_be_the_positive_one(evaluate):
    reverse = '{"classes": ["fraud", "clean"]}'
    data = evaluate(payments(200, fraud_from=0.1), *specs("auto", reverse))
    assert "'clean'" in data["legend"]["average precision"]
    window = data["results"][1]["runs"][0]["stats"]["window"]
    for place in data["ranking"]["places"]:
        assert place["figure"] == pytest.approx(window["average_precision"], abs=0.05)


def test_a_test_file_decides_the_ranking(evaluate, write):
    test = write(sorted(payments(150), key=lambda row: row["label"]), "test")
    data = evaluate(payments(60), *specs("auto", "salc"), "--test", test, "--shuffle", "--runs", 2)
    ranking = data["ranking"]
    assert (ranking["on"], ranking["winner"]["beyond_noise"]) == ("test", True)
    figures = [own["test_accuracy"] for own in data["results"]]
    assert [own["figure"] for own in ranking["places"]] == figures


def test_rows_that_were_seen_before_are_not_ranked_on(evaluate):
    once, twice = (
        evaluate(payments(40), *specs("ftrl", "salc"), "--passes", passes)["ranking"]
        for passes in (1, 2)
    )
    assert once == twice
    assert "To compare it with the default, add --spec auto." in once["verdict"]


def test_labels_that_support_no_figure_give_no_winner(invoke, evaluate, write):
    rows = sorted(payments(200), key=lambda row: row["label"])
    flags = *specs("auto", "salc"), "--keep-order"
    assert evaluate(rows, *flags)["ranking"] is None
    assert "There is no winner" in invoke("evaluate", write(rows), *flags).stdout
