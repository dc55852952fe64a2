import os
import subprocess
import sys

import numba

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


def test_the_run_that_compiles_gives_the_same_bytes_as_later_ones(tmp_path, astronaut, make_clip):
    clip = make_clip(
        tmp_path / "talk.mp4", [astronaut[x // 2 : x // 2 + 256, x : x + 320] for x in range(60)]
    )
    command = [sys.executable, "-m", "facefit", "track", clip, "--particles", "6"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert first.count(b"\n") == 61
    assert first == second
