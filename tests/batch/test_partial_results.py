"""Videos whose tracking is cut short."""

import errno
import io
import json
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from facefit import Tracker
from facefit.batch import formats, jobs
from facefit.io.video.reader import read_frames

forked = pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit the fault")


@pytest.fixture
def cut(facefit, talk, monkeypatch):
    """`cut(line, fault, frame)` runs a command, and calls `fault` while that frame is being reported."""
    report = Tracker._report

    def run(line, fault=lambda: signal.raise_signal(signal.SIGINT), frame=20):
        def report_or_fail(tracker, moment, later):
            if round(moment.time * 30) == frame:
                fault()
            return report(tracker, moment, later)

        with monkeypatch.context() as patch:
            patch.setattr(jobs, "_BLOCK_FRAMES", 1)
            patch.setattr(Tracker, "_report", report_or_fail)
            return facefit(line)

    return run


def lines(path):
    return Path(path).read_bytes().splitlines()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_keeps_rows_and_drawing_beside_the_complete_ones(facefit, cut, files, number):
    facefit(line := "track talk.mp4 -o out/t.csv --draw out/t.mp4")
    complete = files("out")
    assert cut(line, lambda: signal.raise_signal(number)) == (
        130,
        b"",
        [
            "facefit: the rows so far are in out/t.partial.csv",
            "facefit: the drawing so far is in out/t.partial.mp4",
        ],
    )
    assert complete.items() < files("out").items()
    assert lines("out/t.partial.csv") == lines("out/t.csv")[:21]
    assert len(list(read_frames("out/t.partial.mp4"))) == 20
    assert (facefit(line), files("out")) == ((0, b"", []), complete)


def test_a_partial_table_is_not_lost_to_a_shorter_one_nor_once_it_is_edited(facefit, cut, files):
    cut(line := "track talk.mp4 -o out")
    cut(line, frame=5)
    assert [len(lines(f"out/talk.{mark}.csv")) for mark in ("partial", "partial-2")] == [21, 6]
    Path("out/talk.partial.csv").write_text("edited")
    facefit(line)
    assert set(files("out")) == {"talk.csv", "talk.partial.csv"}


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("t.parquet", lambda _: len(pd.read_parquet("t.partial.parquet"))),
        ("t.json", lambda _: len(json.loads(Path("t.partial.json").read_text())["images"])),
        ("out --format pts", lambda _: len(pd.read_csv("out/talk.partial.csv"))),
        ("- --format coco", lambda out: len(json.loads(out)["images"])),
        ("- --format parquet", lambda out: len(pd.read_parquet(io.BytesIO(out)))),
    ],
)
def test_a_partial_table_can_be_read_in_every_format(cut, output, count):
    code, out, _ = cut(f"track talk.mp4 -o {output}")
    assert (code, count(out)) == (130, 20)


@pytest.mark.parametrize("output", ["all.csv", "-"])
def test_a_joined_table_keeps_the_finished_videos_too(facefit, cut, talk, save, files, output):
    save("first/1.png")
    whole = facefit(line := "track first talk.mp4 --jobs 1").out
    code, out, _ = cut(f"{line} -o {output}")
    assert (code, out.splitlines() or lines("all.partial.csv")) == (130, whole.splitlines()[:22])
    if output != "-":
        assert facefit(f"{line} -o {output}").errors == ["facefit: 1 of 2 inputs were done by an earlier run"]
        assert Path("all.csv").read_bytes() == whole
        assert set(files(".")) == {"first/1.png", "talk.mp4", "all.csv"}


@forked
def test_workers_close_their_drawings(facefit, cut, talk, wait_until, files):
    shutil.copy(talk, "other.mp4")

    def stop_once_both_are_here():
        Path(f"{os.getpid()}.here").touch()
        wait_until(lambda: len(list(Path().glob("*.here"))) == 2)
        if os.getpid() == max(int(path.stem) for path in Path().glob("*.here")):
            os.kill(os.getppid(), signal.SIGINT)
        wait_until(lambda: not any(Path("out").glob(".*/drafts/*/running")))

    assert cut(line := "track . -o out --draw out --jobs 2", stop_once_both_are_here).code == 130
    for name in ("talk", "other"):
        assert len(pd.read_csv(f"out/{name}.partial.csv")) == 20
        assert len(list(read_frames(f"out/{name}.partial.mp4"))) == 20
    assert facefit(line).code == 0
    assert set(files("out")) == {".facefit-drawn", "talk.csv", "talk.mp4", "other.csv", "other.mp4"}


@forked
@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL)])
@pytest.mark.parametrize(("output", "table"), [("out", "out/talk.partial.csv"), ("all.csv", "all.csv")])
def test_a_crash_keeps_the_rows_before_it(cut, save, fault, output, table):
    save("short/1.png")
    code, _, errors = cut(f"track talk.mp4 short -o {output} --jobs 2", fault)
    assert (code, list(pd.read_csv(table).frame[:19])) == (1, list(range(1, 20)))
    assert errors[-1].startswith("facefit: talk.mp4: ") and errors[-1].endswith("rows up to there are kept")


def test_rows_outlive_a_full_disk(facefit, cut, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setitem(formats.WRITERS, "csv", full)
        code, _, (note, error) = cut(line := "track talk.mp4 -o t.csv", full)
    assert (code, error) == (1, "facefit: t.csv: No space left on device")
    assert "the rows so far stay in" in note
    (spool,) = Path().glob(".facefit-*/videos/*/*")
    os.truncate(spool, spool.stat().st_size - 3)
    cut(line, frame=2)
    assert list(pd.read_csv("t.partial.csv").frame) == list(range(1, 19))


def test_a_video_that_breaks_off_replaces_no_complete_joined_table(facefit, talk, save):
    save("short/1.png")
    facefit(line := "track short talk.mp4 -o all.csv --jobs 1")
    os.truncate(talk, talk.stat().st_size // 2)
    assert facefit(line).code == 1
    assert 4 < len(lines("all.partial.csv")) < len(lines("all.csv")) == 32


@pytest.mark.parametrize("option", ["", "--overwrite"])
def test_a_video_that_breaks_off_replaces_no_complete_file(facefit, talk, files, option):
    facefit(line := f"track talk.mp4 -o out/t.csv --draw out/t.mp4 {option}")
    complete = files("out")
    os.truncate(talk, talk.stat().st_size // 2)
    assert facefit(line).code == 1
    assert complete.items() < files("out").items()
    assert 4 < len(pd.read_csv("out/t.partial.csv")) == len(list(read_frames("out/t.partial.mp4"))) < 30


def test_a_killed_run_leaves_the_rows_of_a_pipe_to_the_next(start, wait_until, make_clip, face):
    video = make_clip(Path("clip.y4m"), [face] * 30, codec="wrapped_avframe").read_bytes()
    os.mkfifo("pipe")
    process = start(f"facefit {(line := 'track pipe -o t.csv')}")
    with Path("pipe").open("wb") as pipe:
        pipe.write(video)
        wait_until(lambda: any(path.stat().st_size for path in Path().glob(".facefit-*/videos/*/*")))
        process.kill()
        process.wait()
    process = start(f"facefit {line}")
    Path("pipe").write_bytes(video)
    assert process.communicate()[1] == b"facefit: the rows so far are in t.partial.csv\n"
    assert 1 < len(lines("t.partial.csv")) <= len(lines("t.csv")) == 31


@forked
def test_a_crash_does_not_make_another_video_start_over(cut, talk, wait_until):
    shutil.copy(talk, "other.mp4")

    def crash_once():
        with Path("arrivals").open("a") as file:
            file.write(".")
        with suppress(FileExistsError):
            Path("crashed").mkdir()
            wait_until(lambda: Path("arrivals").read_text() == "..")
            os.kill(os.getpid(), signal.SIGKILL)

    assert cut("track talk.mp4 other.mp4 -o all.csv --jobs 2", crash_once) == (0, b"", [])
    assert (Path("arrivals").read_text(), len(lines("all.csv"))) == ("...", 61)
