"""Small evaluation files with known answers."""

import csv
import json
from pathlib import Path

import numpy as np


def write(name, rows):
    """Save rows as CSV, JSON Lines or JSON, by the name's ending. A dict of columns will do too."""
    if isinstance(rows, dict):
        columns = [np.asarray(cells, dtype=object).tolist() for cells in rows.values()]
        rows = [dict(zip(rows, cells, strict=True)) for cells in zip(*columns, strict=True)]
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            json.dump(rows, file, indent=1)
    return str(path)


def document(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(content, indent=1), encoding="utf-8")
    return str(name)


def answers(wrong, n=200):
    """A four-class classifier's rows, right everywhere but at the positions in `wrong`."""
    wrong = set(wrong)
    return [
        {
            "id": f"q{at:03d}",
            "text": f"This is the wording of question number {at} in the set.",
            "label": "abcd"[at % 4],
            "prediction": "abcd"[(at + (at in wrong)) % 4],
        }
        for at in range(n)
    ]


def clear_pair():
    """Accuracy 0.9 against 0.75 on 200 items, with 35 fixed and 5 broken."""
    return answers(range(60, 80)), answers(range(25, 75))


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def message(result, code):
    return " ".join(warning["message"] for warning in result["warnings"] if warning["code"] == code)


def checks(result):
    return {check["name"]: check["status"] for check in result["checks"]}


def by_name(rows):
    return {row["name"]: row for row in rows}


def scored(name, scores, **columns):
    return write(name, {"id": range(len(scores)), "correct": list(map(int, scores)), **columns})
