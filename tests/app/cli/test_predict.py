import csv
import json

import pytest

from app.cli.output import CommandError


@pytest.fixture(autouse=True)
def model(client, name):
    client.create_model(name, {"classes": ["ham", "=spam"]})
    client.feedback_batch(
        name, [{"text": "win", "label": "=spam"}, {"text": "hi", "label": "ham"}] * 9
    )


def test_predictions_are_the_servers_and_change_nothing(on_model, client, name):
    result = on_model("predict", "-", "--json", input="id,text\na,win\n\na,hi\n")
    expected = [client.predict(name, text=text, remember=False) for text in ("win", "hi")]
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"line": line, "id": "a", "label": None}
        | {field: own[field] for field in ("prediction", "score", "probabilities")}
        for line, own in zip((2, 4), expected, strict=True)
    ]
    assert (client.stats(name)["pending"], client.stats(name)["labels"]) == (0, 18)


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_cells_stay_text_in_a_spreadsheet(on_model, write, tmp_path, suffix, delimiter):
    output = tmp_path / f"out.{suffix}"
    on_model("predict", write("id,text,label\n" + "@a,win,ham\n" * 501), "--output", output)
    header, *rows = csv.reader(output.read_text("utf-8").splitlines(), delimiter=delimiter)
    assert header[0].startswith("\ufeff")
    assert header[-2:] == ["probability:ham", "probability:=spam"]
    assert [row[:4] for row in rows] == [[str(n), "'@a", "ham", "'=spam"] for n in range(2, 503)]


@pytest.mark.parametrize(
    ("settings", "marks"),
    [
        ({"target_precision": 0.99}, {"unsure": True, "review": True}),
        ({"review_budget": 0.01}, {"flagged": False, "review": False}),
    ],
)
def test_the_marks_for_review_come_last(on_model, client, name, settings, marks):
    client.update_model(name, settings)
    (row,) = csv.DictReader(on_model("predict", "-", input="id,text\na,win\n").stdout.splitlines())
    assert list(row.items())[-2:] == [(key, json.dumps(mark)) for key, mark in marks.items()]
    answer = json.loads(on_model("predict", "-", "--json", input="id,text\na,win\n").stdout)
    assert list(answer.items())[-2:] == list(marks.items())


def test_svmlight_needs_no_labels_here(on_model, write):
    assert len(on_model("predict", write("1:2 3:4\n2:1\n")).stdout.splitlines()) == 3


def test_a_failure_overwrites_nothing(on_model, write):
    file, output = write("x\n1\n1e99\n"), write("kept", "out")
    with pytest.raises(CommandError, match="line 3"):
        on_model("predict", file, "--output", output)
    with pytest.raises(CommandError, match="which is the input"):
        on_model("predict", output, "--output", output)
    assert output.read_text() == "kept"


def test_columns_that_the_model_does_not_know_are_named(on_model, client, name, write):
    rows = [
        {"features": {"amount": 7 * n % 11, "town": ["Lyon", "Leeds"][n % 2]}, "label": "ham"}
        for n in range(1, 30)
    ]
    client.feedback_batch(name, rows)
    assert "no weight" not in on_model("predict", write("amount,town\n9,Oslo\n3,Lyon\n")).stderr
    told = on_model("predict", write("Amount,town,subject\n9,Lyon,win\n")).stderr
    assert "The model has no weight for: 'Amount', 'subject'." in told
