import os
import subprocess
import sys


def test_the_run_that_compiles_gives_the_same_bytes_as_later_ones(tmp_path, astronaut, make_clip):
    clip = make_clip(
        tmp_path / "talk.mp4", [astronaut[x // 2 : x // 2 + 256, x : x + 320] for x in range(60)]
    )
    command = [sys.executable, "-m", "facefit", "track", clip, "--particles", "6"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert first.count(b"\n") == 61
    assert first == second
