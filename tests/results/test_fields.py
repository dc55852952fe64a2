"""One entry in the source of `faces.py` is all that a new field needs."""

import io
import json
import pickle
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from facefit.geometry.scheme import Scheme
from facefit.results.faces import FIELDS
from facefit.results.fields import declared
from facefit.results.rows import Result

ENTRIES = """
    moles: Annotated[Floats | None, Field(90, ("U", "V"), (POINTS, 2), pixels="xy", only="skin")] = None
    teeth: Annotated[Integers | None, Field(91, ("upper", "lower"), (2,), decimals=0, only="video")] = None
"""
NEW = {"U_0": 1.5, "U_1": 3.5, "V_0": 2.5, "V_1": 4.5, "upper": 16, "lower": 14}
PAIR = Scheme("pair", 2)


@pytest.fixture
def edited(monkeypatch):
    """The modules that make results and tables, loaded afresh with `ENTRIES` in their source."""
    anchor, modules = "\n    scheme: Scheme\n", []
    for name in ("facefit.results.faces", "facefit.results.rows", "facefit.results.table_writers"):
        source = Path(find_spec(name).origin).read_text(encoding="utf-8")
        modules.append(ModuleType(name))
        monkeypatch.setitem(sys.modules, name, modules[-1])
        exec(source.replace(anchor, anchor + ENTRIES) if len(modules) == 1 else source, vars(modules[-1]))
    return modules


def make(module, n, **extra):
    shapes = {"points": (2, 2), "confidence": (), "visibility": (2,), "boxes": (4,), "pose": (6,)}
    arrays = {name: np.ones((n, *shape)) for name, shape in shapes.items()}
    return module.Faces(**arrays, ids=np.arange(n), scheme=PAIR, **extra)


@pytest.fixture
def faces(edited):
    moles = np.array([np.zeros((2, 2)), [[1.5, 2.5], [3.5, 4.5]]])
    return make(edited[0], 2, moles=moles, teeth=np.array([[0, 0], [16, 14]]))


def test_a_new_field_is_checked_sliced_scaled_and_pickled(edited, faces):
    assert faces[1].teeth.tolist() == faces[::-1].teeth[0].tolist() == [16, 14]
    assert faces.scaled(2, origin=(1, 0))[1].moles.tolist() == [[1.5, 5.5], [5.5, 9.5]]
    assert np.array_equal(pickle.loads(pickle.dumps(faces)).moles, faces.moles)
    assert faces.to_pandas().iloc[1, -6:].to_dict() == NEW and faces.to_pandas().upper.dtype == int
    with pytest.raises(ValueError, match=r"moles must have shape \(1, 2, 2\)"):
        make(edited[0], 1, moles=np.zeros((1, 3, 2)))


@pytest.mark.parametrize(
    ("writer", "read"),
    [
        ("write_csv", pd.read_csv),
        ("write_parquet", pd.read_parquet),
        ("write_json_lines", lambda file: pd.DataFrame(map(json.loads, file)).iloc[:, :-2]),
    ],
)
def test_a_new_field_ends_every_table(edited, faces, writer, read):
    module, rows, writers = edited
    layout, file = rows.Layout(PAIR, timed=True, measures=("skin",)), io.BytesIO()
    results = [rows.Result(make(module, 0)), rows.Result(faces)]
    getattr(writers, writer)(file, layout, [("a", layout.rows(results))])
    new = read(io.BytesIO(file.getvalue())).iloc[:, -6:]
    assert list(new.iloc[2].items()) == list(NEW.items()) and new.iloc[0].isna().all()
    assert writer != "write_csv" or file.getvalue().endswith(b",4.500,16,14\n")


def test_a_field_that_is_not_asked_for_is_none_and_has_no_columns(edited):
    module, rows, _ = edited
    plain = make(module, 2)
    assert plain.scaled(2)[:1][0].moles is None and not NEW.keys() & set(plain.to_pandas())
    for timed, expected in ((False, set()), (True, {"upper", "lower"})):
        assert {column.name for column in rows.Layout(PAIR, timed=timed).columns} & NEW.keys() == expected


def test_no_two_fields_share_a_place():
    places = [field.place for field in (*FIELDS.values(), *declared(Result).values())]
    assert len(set(places)) == len(places)
