import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.errors import SamestepError
from samestep.files import columnar, limits
from samestep.files.tables import read_table

CLEAN = {"id": ["00127", "b"], "score": ["0.5", "0.75"], "split": ["val", "test"]}


@pytest.fixture(params=["by line", "by arrow"])
def read(request, monkeypatch):
    """Small and large files take different ways, which must agree."""
    if request.param == "by arrow":
        monkeypatch.setattr(columnar, "LARGE_BYTES", 0)

    def read(content, growing=False):
        Path("t.csv").write_text(content, encoding="utf-8")
        return read_table(Path("t.csv"), growing)

    return read


def cells(table):
    return {name: list(table.columns[name]) for name in table.names}


@pytest.mark.parametrize(
    "content",
    [
        "id,score,split\n00127,0.5,val\nb,0.75,test",
        "id;score;split\n00127;0.5;val\nb;0.75;test\n",
        "id\tscore\tsplit\n00127\t0.5\tval\nb\t0.75\ttest\n",
        '   id,  score, split\n00127,    0.5, "val"\n    b,   0.75, test \n',
        "sep=;\nid;score;split\n00127;0.5;val\nb;0.75;test\n",
        "Scores\n\nid,score,split\n00127,0.5,val\n\n,,\nb,0.75,test\n,,\n",
        "Scores,,\nExported,today,\nid,score,split\n00127,0.5,val\nb,0.75,test\n",
        "Scores, second try\nid;score;split\n00127;0.5;val\nb;0.75;test\n",
        "# lr=0.1, wd=0, seed=1\nid,score,split\n00127,0.5,val\nb,0.75,test\n",
        "```csv\nid,score,split\n00127,0.5,val\nb,0.75,test\n```\n",
        "id | score | split\n--- | --- | ---\n00127 | 0.5 | val\nb | 0.75 | test\n",
        "id,score,split\n00127,0.5,val\nid,score,split\nb,0.75,test\n",
        "id,score,split\n00127,0.5,val\nsplit,id,score\ntest,b,0.75\n",
        "id,score,split\n00127,0.5,val,\nb,0.75,test,\n",
    ],
)
def test_ways_of_saving(read, content):
    table = read(content)
    assert cells(table) == CLEAN
    assert not table.warnings


@given(
    st.lists(st.text('ab ,;"\n損').map(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_quoted_text_comes_back(read, texts, delimiter, quoting):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows([("id", "text"), *enumerate(texts)])
    assert cells(read(content.getvalue()))["text"] == texts


def test_one_column_and_spaces(read):
    assert cells(read("answer\nyes\nno\n")) == {"answer": ["yes", "no"]}
    assert cells(read("epoch  loss\n    1  0.5\n")) == {"epoch": ["1"], "loss": ["0.5"]}


def test_nameless_and_namesake_columns(read):
    assert read(",loss,loss\n0,1,2\n").names == ["column 1", "loss", "loss (3)"]


def test_a_later_header_may_add_columns(read):
    table = read("epoch,loss\n0,2\nepoch,loss,lr\n1,1,0.1\n")
    assert cells(table) == {"epoch": ["0", "1"], "loss": ["2", "1"], "lr": ["", "0.1"]}
    assert table.repeats == [1]


def test_numbers_go_by_the_rest_of_the_file(read):
    table = read("step;loss;acc\n500;1,234;0,5\n1.000;1,125;\n")
    assert table.numbers("step").values.tolist() == [500, 1000]
    assert table.numbers("loss").values.tolist() == [1.234, 1.125]
    assert table.numbers("acc").present.tolist() == [True, False]
    with pytest.raises(SamestepError, match="decimals or as thousands"):
        read("step;loss;lr\n1.000;0,5;0.1\n").numbers("step")


def test_one_garbled_row_is_skipped_and_many_are_an_error(read):
    table = read("step,loss\n1,0.9\n2,0.2,0.8\n3,0.7\n")
    assert cells(table)["step"] == ["1", "3"]
    assert "at 3" in table.warnings[0].message
    with pytest.raises(SamestepError, match="more cells than column names on line 3 and 4"):
        read("step,loss\n500,0.9\n1,000,0.8\n1,500,0.7\n")


def test_a_short_row_is_kept_with_a_warning(read):
    table = read("step,loss,acc\n1,0.9\n2,0.8,0.5\n")
    assert cells(table)["acc"] == ["", "0.5"]
    assert "fewer cells" in table.warnings[0].message


@pytest.mark.parametrize(
    "content", ['id,text\n1,"open\n2,b\n3,c\n', 'id\ttext\n1\t"open\n2\tshut"\n3\tc\n']
)
def test_a_quote_that_swallows_rows_is_an_error(read, content):
    with pytest.raises(SamestepError, match="line 2 is not closed"):
        read(content)


@pytest.mark.parametrize(
    ("above", "last", "kept", "warned"),
    [
        (["0.4123", "0.5871"], "0.6012", True, False),
        (["0.41", "0.58"], "0.6", True, True),
        (["0.4123", "0.5871"], "0.6", False, True),
        (["0.410", "0.580"], "0.60", False, True),
        (["0.41", "0.58"], "0.", False, True),
        (["0.00012", "0.00011"], "9.87654", False, True),
        (["171", "142", "164"], "15", False, True),
        (["103", "101", "102"], "98", True, True),
        (["2.5e-10", "2.4e-10"], "2.3e-1", False, True),
        (["0.41", "0.58"], "", False, True),
        (["0.41", ""], "", True, False),
        (["1.5e-05", "1.4e-05"], "1.312345", False, True),
        (["1.5e-05", "1.4e-05"], "1.3e-0", False, True),
        (["0.0005", "0.0001"], "5e-05", True, False),
        (["100", "200"], "30", False, True),
        (["0.41", "0.58"], '"0.6', False, True),
    ],
)
def test_a_last_row_with_no_line_break(read, above, last, kept, warned):
    table = read("step,x\n" + "".join(f"1,{cell}\n" for cell in above) + f"2,{last}", growing=True)
    assert len(table) == len(above) + kept
    assert [notice.code for notice in table.warnings] == ["torn-record"] * warned


def test_short_rows_cannot_blow_up_a_wide_table(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(SamestepError, match="more than 1,000 cells"):
        read(",".join(f"c{n}" for n in range(50)) + "\n" + "1,2\n" * 21)


def test_parquet():
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"id": ["007", None], "m": [{"f1": np.nan}, {"f1": None}], "n": [1, 2]}
    pq.write_table(pa.table(columns), "t")
    table = read_table(Path("t"))
    assert cells(table)["id"] == ["007", ""]
    assert table.numbers("m.f1").present.tolist() == [True, False]
    assert table.numbers("n").values.tolist() == [1, 2]
    Path("cut").write_bytes(Path("t").read_bytes()[:-9])
    with pytest.raises(SamestepError, match="not a whole Parquet file"):
        read_table(Path("cut"))
