"""Videos whose tracking is cut short."""

import errno
import io
import json
import os
import pty
import shutil
import signal
import sys
from contextlib import ExitStack, suppress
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
        def report_or_fail(tracker, result):
            if round(result.time * 30) == frame:
                fault()
            return report(tracker, result)

        with monkeypatch.context() as patch:
            patch.setattr(jobs, "_BLOCK_FRAMES", 1)
            patch.setattr(Tracker, "_report", report_or_fail)
            return facefit(line)

    return run


def lines(path):
    return Path(path).read_bytes().splitlines()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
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
    (spool,) = Path().glob(".facefit-*/videos/*/rows-*")
    os.truncate(spool, spool.stat().st_size - 3)
    cut(line, frame=2)
    assert list(pd.read_csv("t.partial.csv").frame) == list(range(1, 19))


def test_a_video_that_breaks_off_replaces_no_complete_joined_table(facefit, talk, save):
    save("short/1.png")
    facefit(line := "track short talk.mp4 -o all.csv --jobs 1")
    os.truncate(talk, talk.stat().st_size // 2)
    assert facefit(line).code == 1
    assert 4 < len(lines("all.partial.csv")) < len(lines("all.csv")) == 32
    assert facefit(f"{line} --overwrite").code == 1
    assert lines("all.csv") == lines("all.partial.csv")


def test_a_video_that_breaks_off_replaces_a_complete_file_only_when_told_to(facefit, talk, files):
    facefit(line := "track talk.mp4 -o out/t.csv --draw out/t.mp4")
    complete = files("out")
    os.truncate(talk, talk.stat().st_size // 2)
    assert facefit(line).code == 1
    assert complete.items() < files("out").items()
    assert 4 < len(pd.read_csv("out/t.partial.csv")) == len(list(read_frames("out/t.partial.mp4"))) < 30
    assert facefit(f"{line} --overwrite").code == 1
    assert lines("out/t.csv") == lines("out/t.partial.csv")


@pytest.fixture
def start_on_a_stalled_pipe(start, wait_until, make_clip, face):
    """Starts a command that has got some rows from a pipe, and now waits for more."""
    video = make_clip(Path("clip.y4m"), [face] * 30, codec="wrapped_avframe").read_bytes()
    os.mkfifo("pipe")
    with ExitStack() as stack:

        def start_command(line, **options):
            process = start(f"facefit {line}", **options)
            stack.enter_context(Path("pipe").open("wb", buffering=0)).write(video)
            wait_until(lambda: any(path.stat().st_size for path in Path().glob(".facefit-*/videos/*/rows-*")))
            return process

        yield start_command


@pytest.mark.parametrize("line", ["track clip.y4m --measure all --end 0.1", "align clip.y4m.jpg"])
def test_any_next_command_saves_the_rows_that_a_kill_has_left(facefit, start_on_a_stalled_pipe, save, line):
    process = start_on_a_stalled_pipe("track pipe -o t.parquet")
    process.kill()
    process.wait()
    save("clip.y4m.jpg")
    assert facefit(f"{line} -o t.parquet") == (0, b"", ["facefit: a stopped run's rows are in t.partial.csv"])
    assert len(lines("t.partial.csv")) > 1
    assert (
        facefit("track clip.y4m")
        .out.replace(b"clip.y4m", b"pipe")
        .startswith(Path("t.partial.csv").read_bytes())
    )
    assert not list(Path().glob(".facefit-*"))


def test_a_terminal_that_closes_leaves_a_partial_table(start_on_a_stalled_pipe):
    window, terminal = pty.openpty()
    process = start_on_a_stalled_pipe("track pipe -o t.csv", stderr=terminal)
    os.close(window), os.close(terminal)
    process.send_signal(signal.SIGHUP)
    process.wait(60)
    assert len(lines("t.partial.csv")) > 1


def test_nohup_keeps_a_run_going(cut):
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert cut("track talk.mp4 -o t.csv", lambda: signal.raise_signal(signal.SIGHUP)).code == 0
    finally:
        signal.signal(signal.SIGHUP, usual)


def test_a_second_hang_up_does_not_cut_the_saving_short(cut):
    def hang_up_twice():
        signal.raise_signal(signal.SIGHUP), signal.raise_signal(signal.SIGHUP)

    assert cut("track talk.mp4 -o t.csv --draw t.mp4", hang_up_twice).code == 130
    assert len(list(read_frames("t.partial.mp4"))) == 20


def test_a_bad_frame_in_a_folder_costs_only_its_row(facefit, save):
    save("frames/1.jpg"), Path("frames/2.jpg").touch(), save("frames/3.jpg")
    code, _, (error,) = facefit("track frames -o t.csv")
    assert (code, list(pd.read_csv("t.csv").frame)) == (1, [1, 3])
    assert "frames/2.jpg: the file is empty" in error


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
