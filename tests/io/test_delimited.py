import csv
import io
import math
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facefit import FacefitError, limits
from facefit.io.delimited import NoHeader, Table, path_cell


@pytest.fixture
def table(tmp_path):
    def open_table(text):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Table(path, lambda names: "x" in names, "x")

    return open_table


@pytest.mark.parametrize(
    "text",
    [
        "name,x\na b,1.5\nc,2000\n",
        "\ufeffname,x\r\na b,1.5\r\nc,2000",
        "name,x\ra b,1.5\rc,2000\r",
        "name;x\na b;1,5\nc;2.000\n",
        "name;x\na b;1.5\nc;2'000\n",
        "name;x\na b;1,5\nc;2\xa0000,00\n",
        'name,x\n"a b","1,5"\nc,2E+03\n',
        'name,x\na b,1.5\nc,"2,000"\n',
        "name\tx\na b\t1.5\nc\t+2000\n",
        "sep=;\nName;X\na b;1,5\nc;2000\n",
        "Faces, by hand;;\n;;\nNAME;X;\n\na b;1,5;\n;;\nc;2000;\n\n",
        "x, other, name\n1.5, 7, a b \n2000, 7, c\n",
        "name,x\na b,1.5\nname,x\nc,2000\n",
        "name,X,x\na b,9,1.5\nc,9,2000\n",
    ],
)
def test_spreadsheet_forms_read_alike(table, text):
    assert [(row.text("name"), row.number("x")) for row in table(text)] == [("a b", 1.5), ("c", 2000)]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("n,x\na,1.234\n", 1.234),
        ("n;x\na;1,234\nb;0,5\n", 1.234),
        ("n;x\na;1.234\nb;0,5\n", 1234),
        ("n;x\na;1.234\nb;0.5\n", 1.234),
        ('n,x\na,1.234\n"3,4",0.5\n', 1.234),
        ("n;x\na;1.234\nb;1.000,5\n", 1234),
        ("n;x\na;0,234\n", 0.234),
        ("n;x\na;−,5\n", -0.5),
    ],
)
def test_other_numbers_settle_three_digits_after_a_mark(table, text, first):
    assert next(iter(table(text))).number("x") == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n;x\na;1.234\n", "line 2: x is '1.234', which may hold decimals or thousands"),
        ('n,x\na,"1,234"\n', "decimals or thousands"),
        ("n;x\na;1.234\n2,1;0.5\n", "decimals or thousands"),
        ("n;x\na;1.2.3\n", "must be a number"),
        ("n;x\na;1,23.4\n", "must be a number"),
        ("n;x\na;1_0\n", "must be a number"),
        ("n,x\na,1,5\n", "line 2: has more cells than the header's 2"),
        ("n,x\n\na,12 px\n", "line 3: x must be a number, not '12 px'"),
        ("n,x\na,inf\n", "must be a number"),
        ("x,x\n1,2\n", "more than one column named x"),
        ("n,x\né,1\n".encode("cp1252"), "not UTF-8"),
        ("n,x\na,1\n".encode("utf-16"), "not UTF-8"),
        pytest.param("n,x\n" + "a," * 600_000, "over the limit", id="long line"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(table, text, message):
    with pytest.raises(FacefitError, match=message):
        [row.number("x") for row in table(text)]


@pytest.mark.parametrize("cell", ["", " ", "NaN", "#N/A"])
def test_an_empty_cell_is_nan(table, cell):
    assert math.isnan(next(iter(table(f"n,x\na,{cell}\n"))).number("x"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.floats(-1e7, 1e7),
    st.integers(0, 5),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]),
    st.booleans(),
)
def test_any_number_is_read_as_it_is_formatted(table, value, n_decimals, marks, grouped):
    cells = [f"{value:{',' * grouped}.{n_decimals}f}", "0.5"]
    rows = table("x;n\n" + ";".join(cells).translate(str.maketrans(",.", marks)))
    assert next(iter(rows)).number("x") == round(value, n_decimals)


def test_another_table_is_told_from_a_broken_one(table):
    with pytest.raises(NoHeader, match="no header row with x"):
        table("a,b\n1,2\n")


def test_a_file_past_the_limit_is_not_read(table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABEL_BYTES", 4)
    with pytest.raises(FacefitError, match="larger than the limit"):
        table("n,x\na,1\n")


def test_files_are_relative_to_the_table(table, tmp_path):
    rows = table("n,x\nday\\a.jpg,1\n/photos/b.jpg,1\n")
    assert [row.file("n") for row in rows] == [tmp_path / "day" / "a.jpg", Path("/photos/b.jpg")]


@given(st.text("=+-@'\" \t\r\n,;|aé", min_size=1).map(lambda stem: f"{stem}.jpg"))
def test_any_name_stays_text_and_names_the_same_file(name):
    ((cell,),) = csv.reader(io.StringIO(path_cell(name), newline=""), skipinitialspace=True)
    assert cell[0] not in "=+-@ \t\r\n"
    assert Path(cell) == Path(name)
