import io
import os
import subprocess
import sys

import numba
import numpy as np
import pandas as pd
import pytest

from facefit import track
from facefit.compiling import compiled


def double(number):
    return 2 * number


def test_a_loop_is_kept_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiled()(double)(2) == 4
    assert list(tmp_path.rglob("*.nbc"))


def test_a_loop_runs_where_nothing_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # This is how numba tries each folder.
    loop = compiled()(double)
    assert (loop(2), loop.stats.cache_path) == (4, None)


@pytest.mark.parametrize("model", ["default", "sift"])
def test_tracking_runs_without_compiling(tmp_path, astronaut, make_clip, model):
    clip = make_clip(tmp_path / "talk.mp4", [astronaut[30:230, 125 - x : 325 - x] for x in range(3)])
    command = [
        sys.executable,
        "-W",
        "error::RuntimeWarning",
        "-m",
        "facefit",
        "track",
        clip,
        "--model",
        model,
    ]
    output = subprocess.check_output(
        [*command, "--particles", "3"], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    expected = [frame.faces.points[0, :, 0] for frame in track(clip, model=model, particles=3)]
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(output)).filter(regex="^x_"), expected, atol=0.5)


def test_the_run_that_compiles_says_so_and_gives_the_same_bytes_as_later_ones(tmp_path, astronaut, make_clip):
    clip = make_clip(
        tmp_path / "talk.mp4", [astronaut[x // 2 : x // 2 + 256, x : x + 320] for x in range(60)]
    )
    command = [sys.executable, "-X", "importtime", "-m", "facefit", "track", clip, "--particles", "6"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, check=True) for _ in range(2)
    )
    assert first.stdout.count(b"\n") == 61
    assert first.stdout == second.stdout
    assert (first.stderr.count(b"facefit: compiling"), second.stderr.count(b"facefit: ")) == (1, 0)
    assert b"numba.np.arraymath" in first.stderr
    assert b"numba.np.arraymath" not in second.stderr, "loading a loop needs none of the compiler's libraries"
