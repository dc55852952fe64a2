"""Records of faces, and arrays of transforms."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.geometry import transforms
from facefit.geometry.similarity import Similarity
from facefit.records import concatenate, put, take


class Record(NamedTuple):
    shared: str
    values: np.ndarray
    inner: dict


def record(*numbers):
    values = np.array(numbers, float)
    return Record("all", values, {"key": Record("all", np.outer(values, [1, 2]), {})})


@pytest.mark.parametrize(("rows", "expected"), [([2, 0], (7, 5)), ([False, True, False], (6,)), ([], ())])
def test_taking_reaches_every_array(rows, expected):
    np.testing.assert_equal(take(record(5, 6, 7), rows), record(*expected))


def test_joining_and_replacing_reach_every_array():
    joined = concatenate([record(1), record(2, 3)])
    put(joined, [0, 2], record(8, 9))
    np.testing.assert_equal(joined, record(8, 2, 9))


@given(st.integers(0, 999))
def test_arrays_of_transforms_do_what_single_ones_do(seed):
    numbers = np.random.default_rng(seed).uniform(0.5, 2, (3, 4, 4)).view(complex).astype(np.complex64)
    outer, inner, points = numbers
    rows = [(Similarity(*a), Similarity(*b), own) for a, b, own in zip(*numbers, strict=True)]
    expected = {
        "compose": [a.after(b) for a, b, _ in rows],
        "apply": [a(own) for a, _, own in rows],
        "unapply": [a.inverse()(own) for a, _, own in rows],
    }
    for name, other in ("compose", inner), ("apply", points), ("unapply", points):
        np.testing.assert_allclose(getattr(transforms, name)(outer, other), expected[name], atol=1e-5)
    np.testing.assert_allclose(transforms.departures(outer), [a.departure() for a, _, _ in rows], atol=1e-5)
