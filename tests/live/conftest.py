"""One server and one browser for all of these tests. The browser's fake camera plays `scene`."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import pytest

from tests.browser import chromium

# Every test's server has the table of media types that some Windows registries give.
_MAIN = "import mimetypes; mimetypes.add_type('text/plain', '.js'); from facefit.cli import main; main()"


class Server(NamedTuple):
    port: int
    process: subprocess.Popen


@contextmanager
def _serve(port=0, model="default"):
    command = [sys.executable, "-c", _MAIN, "live", "--no-browser", "--port", str(port), "--model", model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "compiling" not in line)
            yield Server(int(address.split("127.0.0.1:")[1].split("/")[0]), process)
        finally:
            process.terminate()
        assert process.stderr.read() == ""
    assert process.returncode == 0


@pytest.fixture(scope="package")
def serve():
    """`with serve(port=0, model="default") as server` runs `facefit live`, which must end without a word."""
    for library in ("starlette", "uvicorn", "websockets"):
        pytest.importorskip(library)
    return _serve


@pytest.fixture(scope="package")
def server(serve):
    with serve() as server:
        yield server


@pytest.fixture(scope="package")
def scene(astronaut):
    """320 x 240, with the face well to the left."""
    return astronaut[:240, 128:448]


@pytest.fixture(scope="package")
def pair(astronaut):
    """320 x 240, with two faces that are tilted differently."""
    return np.hstack([astronaut[:240, 145:305], astronaut[:240, 305:145:-1]])


@pytest.fixture(scope="package")
def film(tmp_path_factory, make_clip):
    """`film(frames, rate)` gives the bytes of a WebM file, which every build of Chromium plays."""

    def film(frames, rate=30):
        path, options = tmp_path_factory.mktemp("film") / "a.webm", {"deadline": "realtime", "b": "2M"}
        return make_clip(path, frames, rate=rate, codec="libvpx", options=options).read_bytes()

    return film


@pytest.fixture(scope="package")
def long_clip(film, scene):
    """20 seconds, which no test plays through."""
    return film([scene] * 200, rate=10)


@pytest.fixture(scope="package")
def browser(tmp_path_factory, make_clip, scene):
    camera = make_clip(tmp_path_factory.mktemp("camera") / "film.y4m", [scene] * 2, rate=10, codec="rawvideo")
    fake = ("--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}")
    with chromium(*fake, "--deny-permission-prompts") as browser:
        yield browser


@pytest.fixture
def visit(browser, server):
    """`visit(port, permissions)` opens the page. It must raise no error, and call no other address."""
    from tests.live.driver import LivePage

    with ExitStack() as pages:
        yield lambda port=server.port, permissions=("camera",): pages.enter_context(
            LivePage.open(browser, port, permissions)
        )


@pytest.fixture
def live(visit):
    return visit()
