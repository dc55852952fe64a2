import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def _serve(port=0):
    command = [sys.executable, "-m", "facefit", "live", "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if "compiling" not in line)
            yield int(address.split("127.0.0.1:")[1].split("/")[0])
        finally:
            server.terminate()
        assert server.stderr.read() == ""
    assert server.returncode == 0


@pytest.fixture(scope="session")
def serve():
    """`with serve(port=0) as port` runs `facefit live`, and checks that it ends without a word."""
    for library in ("starlette", "uvicorn", "websockets"):
        pytest.importorskip(library)
    return _serve


@pytest.fixture(scope="package")
def port(serve):
    with serve() as port:
        yield port
