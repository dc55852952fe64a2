"""Aligners and trackers give the same results in threads, and in forked and spawned processes."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from operator import methodcaller

import numpy as np
import pytest

from facefit import Aligner, Tracker
from facefit.model import default_detector
from facefit.network import _session

POOLS = {
    "threads": lambda: ThreadPoolExecutor(4),
    "fork": lambda: ProcessPoolExecutor(2, multiprocessing.get_context("fork")),
    "spawn": lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")),
}


@pytest.fixture(scope="module", params=POOLS)
def pool(request):
    with POOLS[request.param]() as executor:
        yield executor


@pytest.fixture(scope="module")
def frames(astronaut):
    return [astronaut[20:240, left : left + 220] for left in range(100, 124, 2)]


@pytest.mark.parametrize("model", ["default", "sift"])
def test_one_aligner_serves_them_all(pool, frames, model):
    aligner = Aligner(model, threads=2)
    expected = [aligner(frame).points for frame in frames]  # First, so that a fork finds live thread pools.
    found = [faces.points for faces in pool.map(aligner, frames, timeout=120, chunksize=3)]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("model", ["default", "sift"])
def test_a_tracker_carries_on_in_any_of_them(pool, frames, model):
    here, *others = trackers = [Tracker(model) for _ in range(4)]
    for tracker in trackers:
        for frame in frames[:-1]:
            tracker.update(frame)
    expected = here.update(frames[-1])
    for faces in pool.map(methodcaller("update", frames[-1]), others, timeout=120):
        assert list(faces.ids) == list(expected.ids) == [0]
        np.testing.assert_allclose(faces.points, expected.points, atol=1e-3)


def test_idle_threads_are_told_not_to_spin():
    session = _session(default_detector().network.graph, 2, os.getpid())
    assert session.get_session_options().get_session_config_entry("session.force_spinning_stop") == "1"
