import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from distributed import Client

from facefit.batch import jobs
from facefit.batch.workers import Processes
from facefit.io.video.reader import read_frames


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_give_the_same_bytes_as_one(facefit, photos, monkeypatch, method):
    alone = facefit("align photos --jobs 1")
    monkeypatch.setattr("facefit.batch.workers._START", method)
    assert facefit("align photos --jobs 2") == alone
    assert alone.out.count(b"\n") == 101


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit the fault")
@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda: os.kill(os.getpid(), signal.SIGKILL), "crashed"), (lambda: 1 / 0, "ZeroDivisionError")],
)
def test_a_file_that_brings_down_its_worker_costs_only_itself(facefit, photos, monkeypatch, fault, message):
    read = jobs.as_picture
    monkeypatch.setattr(jobs, "as_picture", lambda path: fault() if path.stem == "85" else read(path))
    code, _, (error,) = facefit("align photos -o all.csv --jobs 2")
    assert code == 1
    assert "photos/85.jpg" in error and message in error
    assert list(pd.read_csv("all.csv").source) == [f"photos/{n}.jpg" for n in range(100) if n != 85]


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit the fault")
def test_a_worker_killed_halfway_through_its_answer_hangs_nothing(start, photos):
    Path("dying.py").write_text(
        "import os; from multiprocessing.connection import Connection; from facefit.cli import main\n"
        "send, command = Connection._send, os.getpid()\n"
        "def send_half(pipe, data):\n"
        "    if os.getpid() != command and len(data) > 20_000:\n"
        "        send(pipe, data[:10_000]), os.kill(os.getpid(), 9)\n"
        "    send(pipe, data)\n"
        "Connection._send = send_half\n"
        "main()"
    )
    command = start("dying align photos -o all.csv --jobs 2")
    assert (command.communicate(timeout=120)[1], command.returncode) == (b"", 0)
    assert list(pd.read_csv("all.csv").source) == [f"photos/{n}.jpg" for n in range(100)]


@pytest.mark.parametrize("place", ["as_picture", "Job.checked"])
def test_a_missing_runtime_on_windows_is_named_once(facefit, photos, monkeypatch, place):
    def fail(*_):
        raise ImportError("DLL load failed while importing onnxruntime_pybind11_state: Not found.")

    monkeypatch.setattr(f"facefit.batch.jobs.{place}", fail)
    code, _, (error,) = facefit("align photos --jobs 1")
    assert code == 1 and "Microsoft Visual C++ Redistributable" in error


def test_windows_gets_no_more_processes_than_it_allows(monkeypatch):
    monkeypatch.setattr("facefit.batch.workers.sys", SimpleNamespace(platform="win32"))
    with closing(Processes(128)) as processes:
        assert processes.capacity == 2 * 61


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(facefit, start, wait_until, photos, talk, files):
    Path("elsewhere").mkdir()
    quiet = {"cwd": "elsewhere", "stderr": subprocess.DEVNULL}
    local = "--host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-dashboard --scheduler-file scheduler.json"
    scheduler = start(f"dask scheduler --port 0 {local}", **quiet)
    workers = [start(f"dask worker --nthreads 1 --no-nanny {local}", **quiet) for _ in range(2)]
    lines = ["align photos -o {0}/all.csv --draw {0}/drawn", "track talk.mp4 -o {0}/talk.csv"]
    for line in lines:
        assert facefit(line.format("local")).code == 0
    address = json.loads(_read_when_whole(Path("elsewhere/scheduler.json"), wait_until))["address"]
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)
        # Frozen, the first worker cannot finish what it is handed, so it dies with work in hand.
        workers[0].send_signal(signal.SIGSTOP)
        command = start(f"facefit {lines[0].format('dask')} --cluster {address}")
        wait_until(lambda: any(Path("dask/drawn").glob("*.jpg")))
        assert command.poll() is None
        workers[0].kill()
        assert (command.communicate(timeout=120)[1], command.returncode) == (b"", 0)
    assert facefit(f"{lines[1].format('dask')} --cluster {address}") == (0, b"", [])
    assert files("dask") == files("local")

    Path("long").mkdir()
    for number in range(5000):
        Path(f"long/{number}.jpg").symlink_to("../photos/0.jpg")
    command = start(f"facefit track long -o long.csv --draw long.mp4 --cluster {address}")
    wait_until(lambda: any(path.stat().st_size for path in Path().glob(".facefit-*/videos/*/rows-*")))
    command.send_signal(signal.SIGINT)
    assert command.wait(120) == 130
    assert 0 < len(pd.read_csv("long.partial.csv")) == len(list(read_frames("long.partial.mp4"))) < 5000

    os.mkfifo("photos/100.jpg")  # Reading it blocks, so this run cannot end before the scheduler does.
    command = start(f"facefit {lines[0].format('lost')} --cluster {address}")
    wait_until(lambda: any(Path("lost/drawn").glob("*.jpg")))
    scheduler.kill()
    (error,) = command.communicate(timeout=120)[1].splitlines()
    assert b"the cluster failed" in error


def _read_when_whole(path, wait_until):
    wait_until(lambda: path.exists() and path.read_text().endswith("}"))
    return path.read_text()
