import json

import pytest

from app.cli import demo_data
from app.cli.output import CommandError
from tests.support.streams import labelled_items

ITEMS = labelled_items(120)
FIGURES = ("revision", "labels", "accuracy", "nonzero_weights", "window", "baselines", "drift")


@pytest.fixture
def evaluate(invoke):
    def evaluate(*arguments):
        spec = () if "--spec" in arguments else ("--spec", "auto")
        return json.loads(invoke("evaluate", *arguments, *spec, "--json").stdout)["results"]

    return evaluate


def assert_same(result, stats):
    (run,) = result["runs"]
    assert {key: run["stats"][key] for key in FIGURES} == {key: stats[key] for key in FIGURES}


@pytest.mark.parametrize(
    "spec", ["auto", '{"learner": {"kind": "salc"}, "drift": {"kind": "ddm"}}']
)
def test_the_figures_are_a_servers(evaluate, on_model, client, name, write, spec):
    mails = [*demo_data.generate()][500:1500]
    rows = [{"id": n, "text": mail.text, "label": mail.label} for n, mail in enumerate(mails)]
    amendment = rows[0] | {
        "label": ({*demo_data.CLASSES} - {rows[0]["label"]}).pop(),
        "amend": True,
    }
    file = write([*rows, rows[1], amendment])
    (result,) = evaluate(file, "--spec", spec)
    client.create_model(name, result["spec"] | {"max_examples": 0})  # or the amendment rebuilds it
    on_model("replay", file)
    assert_same(result, client.stats(name))
    assert result["drifts"] > 0


@pytest.mark.parametrize("on_expiry", [None, {"as_served": True}, {"label": -1, "weight": 0.1}])
def test_delayed_labels_are_as_on_a_server(evaluate, client, name, write, on_expiry):
    items, delay, spec = ITEMS[:60], 15, {"on_expiry": on_expiry}
    client.create_model(name, spec)
    for now in range(len(items) + delay):
        if now < len(items):
            client.predict(name, id=now, **{k: v for k, v in items[now].items() if k != "label"})
        if now >= delay:
            reply = client.feedback(name, id=now - delay, label=items[now - delay]["label"])
            if reply["status"] == "held":
                client.erase_prediction(name, now - delay)  # so that it matures now
    (result,) = evaluate(write(items), "--delay", delay, "--spec", json.dumps(spec))
    stats, served = result["runs"][0]["stats"], client.stats(name)
    of_a_server = {"model": name, "incarnation": served["incarnation"], "examples": stats["labels"]}
    assert stats | of_a_server == served


def test_an_amendment_is_no_new_prediction(evaluate, write):
    rows = [item | {"id": number} for number, item in enumerate(ITEMS)]
    rows.insert(50, rows[0] | {"label": -rows[0]["label"], "amend": True})
    stats = evaluate(write(rows), "--delay", 5)[0]["runs"][0]["stats"]
    assert (stats["predictions"], stats["amended_labels"]) == (120, 1)
    assert stats["coverage"] == stats["window"]["coverage"] == 1


def test_a_test_file_is_scored_and_not_learned(evaluate, client, name, write):
    train, test = ITEMS[:40], ITEMS[40:]
    (result,) = evaluate(write(train), "--passes", 2, "--test", write(test, "test"))
    client.create_model(name)
    client.feedback_batch(name, train * 2)
    instances = [{k: v for k, v in item.items() if k != "label"} for item in test]
    answers = client.predict_batch(name, instances, remember=False)["results"]
    right = sum(a["prediction"] == item["label"] for a, item in zip(answers, test, strict=True))
    assert result["test_accuracy"] == right / len(test)
    assert_same(result, client.stats(name))


def test_each_run_has_its_own_seed(evaluate, write):
    def runs(*flags):
        return evaluate(write(ITEMS[:30]), "--shuffle", *flags)[0]["runs"]

    first, second = runs("--runs", 2, "--seed", 5)
    assert first != second
    assert [second] == runs("--seed", 6)
    assert first["stats"]["baselines"]["majority"] == second["stats"]["baselines"]["majority"]


def test_a_grid_varies_every_spec(evaluate, write):
    saved = write('{"learner": {"kind": "gd_lc"}}', "mine.json")
    grid = "--grid", "eta=.5,1", "--grid", "word_pairs=true"
    results = evaluate(write(ITEMS[:5]), "--spec", "salc", "--spec", saved, *grid)
    assert [(r["name"], r["spec"]["learner"]["eta"], r["spec"]["word_pairs"]) for r in results] == [
        (f"{base} eta={eta} word_pairs=true", float(eta), True)
        for base in ("salc", "mine")
        for eta in (".5", "1")
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--spec", "slac"], "'slac' is not JSON, a learner"),
        (["--spec", "{"], "not valid JSON"),
        (["--spec", "salc", "--grid", "eat=1"], "'learner.eat' is not a known field"),
        (["--grid", "eta"], "must read like"),
        (["--runs", 2], "Without --shuffle"),
        (["--spec", '{"classes": ["a", "b"]}'], "line 1: The label"),
    ],
)
def test_a_mistake_in_the_flags_is_named(evaluate, write, flags, message):
    with pytest.raises(CommandError, match=message):
        evaluate(write(ITEMS[:5]), *flags)


def test_a_weight_that_the_learner_refuses_is_named(evaluate, write):
    with pytest.raises(CommandError, match=r"line 2: .* takes no weight"):
        evaluate(write("1 | a b\n-1 2 | a c"), "--spec", "boa")


def test_the_report_stands_alone_and_keeps_text_as_text(invoke, evaluate, write, tmp_path):
    file, report = write(ITEMS[:30], "<b>.jsonl"), tmp_path / "report.html"
    spec = '{"name": "<script>"}'
    printed = invoke("evaluate", file, "--spec", spec, "--test", file, "--report", report).stdout
    page, accuracy = report.read_text("utf-8"), f"{evaluate(file)[0]['accuracy']:.1%}"
    for shown in (accuracy, "majority", "last label", "test F1", "max_weights"):
        assert shown in printed
        assert shown in page
    assert page.count('class="chart"') == 2
    assert [tag for tag in ("1 <script>", "<b>", "src=", "href=") if tag in page] == []


def test_columns_that_only_the_test_file_has_are_named(invoke, write):
    train = write("amount,town,label\n1,Lyon,a\n2,Oslo,b\n")
    test = write("Amount,town,label\n1,Lyon,a\n", "test")
    command = "evaluate", train, "--spec", "auto", "--test"
    assert "test has: 'Amount'. Check" in invoke(*command, test).stderr
    assert "Check" not in invoke(*command, train).stderr


def test_a_report_overwrites_no_input(invoke, write, tmp_path):
    inputs = train, test, spec = write(ITEMS), write(ITEMS, "test"), write("{}", "spec")
    for report in inputs:
        with pytest.raises(CommandError, match="which is the input"):
            invoke("evaluate", train, "--test", test, "--spec", spec, "--report", report)
    with pytest.raises(CommandError, match="there is no folder"):
        invoke("evaluate", train, "--report", tmp_path / "missing" / "report.html")


def test_different_rows_cannot_share_an_id(evaluate, write):
    file = write("id,text,label\n1,win,spam\n2,hi,ham\n1,win,spam\n2,lunch,ham\n")
    with pytest.raises(CommandError, match="line 5: The id '2' is that of line 3"):
        evaluate(file)
    assert evaluate(file, "--ignore", "id")[0]["runs"][0]["stats"]["labels"] == 4
