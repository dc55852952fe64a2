import errno
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from numba.core import event

import facefit
from facefit import track
from facefit.compiling import compiled


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def fresh_kernel():
    """The same kernel each time, as a new process would make it."""

    def double(number):
        return 2 * number

    return compiled()(double)


def count_compilations():
    kernel = fresh_kernel()
    with event.install_recorder("numba:compile") as recorder:
        assert (kernel(2), kernel(number=3)) == (4, 6)
    return sum(each.is_start for _, each in recorder.buffer)


def test_a_kernel_is_kept_on_disk(cache):
    assert [count_compilations(), count_compilations()] == [1, 0]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        lambda data: b"cno\nx\n",
    ],
    ids=["empty", "cut", "zeros", "other"],
)
def test_a_damaged_cache_is_mended(cache, suffix, spoil):
    count_compilations()
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(spoil(file.read_bytes()))
    assert [count_compilations(), count_compilations()] == [1, 0]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_full_disk_costs_one_compilation(cache, monkeypatch, is_damaged):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if is_damaged:
        count_compilations()
        next(cache.rglob("*.nbi")).write_bytes(b"")
    monkeypatch.setattr(os, "replace", refuse)
    assert count_compilations() == 1


def test_a_kernel_runs_where_nothing_can_be_written(cache, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # This is how numba tries each folder.
    assert count_compilations() == 1
    assert not list(cache.rglob("*.nb?"))


def test_a_kernel_that_raises_runs_once(cache):
    @compiled()
    def count_and_fail(calls):
        calls[0] += 1
        raise ValueError("its own")

    calls = np.zeros(1)
    with pytest.raises(ValueError, match="its own"):
        count_and_fail(calls)
    assert calls[0] == 1


def test_a_change_to_an_imported_file_leaves_no_stale_code(tmp_path):
    package = tmp_path / "facefit"
    package.mkdir()
    shutil.copy(Path(facefit.__file__).with_name("compiling.py"), package)
    (package / "__init__.py").touch()
    header = "from facefit.compiling import compiled\n"
    (package / "inner.py").write_text(
        f"{header}from facefit.constants import GAIN\n@compiled()\ndef scale(x): return GAIN * x"
    )
    (package / "outer.py").write_text(
        f"{header}from facefit.inner import scale\n@compiled()\ndef run(x): return scale(x)"
    )
    for gain in (2, 3):
        (package / "constants.py").write_text(f"GAIN = {gain}")
        command = [sys.executable, "-B", "-c", "from facefit.outer import run; print(run(1))"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == gain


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
