import multiprocessing
import os
import signal
from contextlib import suppress

import pytest

from facefit.io.locking import InUse, locked

FORK = multiprocessing.get_context("fork")


def test_a_held_folder_is_refused_and_then_tidied_away(tmp_path):
    with locked(tmp_path / "a"), pytest.raises(InUse), locked(tmp_path / "a"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_killed_holder_leaves_the_folder_free(tmp_path):
    def hold_and_die():
        with locked(tmp_path):
            (tmp_path / "work").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    (process := FORK.Process(target=hold_and_die)).start()
    process.join()
    with locked(tmp_path):
        assert process.exitcode == -signal.SIGKILL
    assert [path.name for path in tmp_path.iterdir()] == ["work"]


def test_racing_processes_never_hold_it_together(tmp_path):
    n_held = FORK.Value("i")

    def race():
        for _ in range(50):
            with suppress(InUse), locked(tmp_path / "a"):
                (tmp_path / "inside").mkdir()  # This fails if another is inside.
                os.sched_yield()
                n_held.value += 1
                (tmp_path / "inside").rmdir()

    processes = [FORK.Process(target=race) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4
    assert n_held.value > 0
