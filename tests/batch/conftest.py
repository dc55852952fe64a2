"""Fixtures that run the command, in this process or another, in a folder of its own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from facefit.batch.stopping import SIGNALS
from facefit.cli import main


class Ran(NamedTuple):
    code: int
    out: bytes
    errors: list[str]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def facefit(capfdbinary, monkeypatch):
    """`facefit("align a.jpg", "a b.jpg")` runs the command here. Only the first string is split."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr(os, "environ", os.environ.copy())
    handlers = {number: signal.getsignal(number) for number in SIGNALS}

    def run(line, *arguments):
        with pytest.raises(SystemExit) as ending:
            main([*line.split(), *map(str, arguments)])
        for number, handler in handlers.items():
            signal.signal(number, handler)
        out, errors = capfdbinary.readouterr()
        return Ran(ending.value.code, out, errors.decode().splitlines())

    return run


@pytest.fixture
def start():
    """`start("facefit align ...")` starts a Python module in a process group, which ends with the test."""
    started = []

    def start_module(line, **options):
        options = {"stderr": subprocess.PIPE, "start_new_session": True} | options
        started.append(subprocess.Popen([sys.executable, "-m", *line.split()], **options))
        return started[-1]

    yield start_module
    for process in started:
        with suppress(ProcessLookupError), process:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    return wait


@pytest.fixture(scope="session")
def face(astronaut):
    """(200, 200, 3), with one face."""
    return astronaut[30:230, 125:325]


@pytest.fixture
def save(face):
    """`save(name, pixels=face)` writes a photo."""

    def save_photo(name, pixels=face):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name, quality=95)

    return save_photo


@pytest.fixture
def photos(save, face):
    """photos/0.jpg to 99.jpg, all different: enough for several batches."""
    for number in range(100):
        save(f"photos/{number}.jpg", np.roll(face, divmod(number, 10), axis=(0, 1)))


@pytest.fixture(scope="session")
def _talk(make_clip, face, tmp_path_factory):
    frames = [np.roll(face, number, axis=1) for number in range(24)] + [np.full_like(face, 90)] * 6
    return make_clip(tmp_path_factory.mktemp("clips") / "talk.mp4", frames, sound="aac", options={"g": "4"})


@pytest.fixture
def talk(_talk):
    """talk.mp4: one second, with sound. The face moves a pixel a frame, and is gone from frame 25."""
    return Path(shutil.copy(_talk, "."))


@pytest.fixture(scope="session")
def files():
    """Every file under a folder, hidden ones too, with its bytes."""
    return lambda top: {str(p.relative_to(top)): p.read_bytes() for p in Path(top).rglob("*") if p.is_file()}
