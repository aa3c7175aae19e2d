"""Right answers that are written unlike their references."""

import pytest

from support.evaluations import by_name, message, write

AT = range(200)


def answered(name, labels, predictions):
    return write(name, {"id": AT, "label": labels, "prediction": predictions})


@pytest.mark.parametrize(
    ("label", "prediction", "accuracy"),
    [("{:g}", "{:.3f}", 0.75), ("{:,.2f}", "{:g}", 0.75), ("{:g}", "0{:g}", None)],
)
def test_numbers_are_equal_by_value_but_codes_are_not(cli, label, prediction, accuracy):
    values = [1000 + 7.5 * at for at in AT]
    said = [prediction.format(value + (at % 4 == 0)) for at, value in enumerate(values)]
    path = answered("a.jsonl", list(map(label.format, values)), said)
    if accuracy is None:
        assert "equals any label" in cli.error("eval", path)
    else:
        assert cli.json("eval", path)["candidate"]["value"] == accuracy


def test_labels_that_are_one_number_stay_apart(cli):
    labels = ["3.1", "3.10", "3.9", "3.9"] * 50
    path = answered("a.jsonl", labels, ["3.100", "3.1", "3.9", "3.9"] * 50)
    assert cli.json("eval", path)["candidate"]["value"] == 0.5


def test_a_gap_that_is_only_punctuation_names_no_winner(cli):
    labels = ["Paris", "Rome", "C", "C++"] * 50
    dotted = [f"**{label}**." if at % 3 == 0 else label for at, label in enumerate(labels)]
    found = cli.json(
        "eval", answered("new.csv", labels, labels), answered("old.csv", labels, dotted)
    )
    assert found["verdict"]["evidence"] == "confounded"
    assert by_name(found["readings"])["case and punctuation ignored"]["delta"] == 0
    other = answered("old.csv", labels, [label.strip("+") for label in labels])
    assert cli.json("eval", "new.csv", other)["verdict"]["winner"] == "new"


def test_one_class_coded_in_two_ways_names_no_winner(cli):
    labels = [-1, 1] * 100
    files = [
        answered(f"{right}.csv", labels, [at % 2 * (at < right) for at in AT])
        for right in (200, 160)
    ]
    found = cli.json("eval", *files)
    assert "mostly answered '0'" in message(found, "unreachable-reference")
    assert found["verdict"]["evidence"] == "confounded"


def test_cases_are_ids(cli):
    cases = {f"case{at}": at / 200 for at in AT}
    new = write("new.csv", {"case": list(cases), "dice": list(cases.values())})
    old = write("old.csv", {"case": list(cases)[::-1], "dice": list(cases.values())[::-1]})
    assert cli.json("eval", new, old)["p_value"] == 1


def test_minus_one_for_not_graded_names_no_winner(cli):
    new = write("new.csv", {"id": AT, "correct": [at % 2 for at in AT]})
    old = write("old.csv", {"id": AT, "correct": [at % 2 or -(at < 80) for at in AT]})
    found = cli.json("eval", new, old)
    assert found["verdict"]["evidence"] == "confounded" and "-1" in message(found, "score-mismatch")
