import os
import re
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from facefit import load_model
from facefit.batch import jobs


def n_passed_over(errors):
    return sum(
        int(match[1]) for line in errors if (match := re.match(r"facefit: (\d+) of .* earlier run", line))
    )


@pytest.mark.parametrize(
    ("output", "send", "number"),
    [
        ("all.csv", os.killpg, signal.SIGINT),
        ("all.parquet", os.kill, signal.SIGKILL),
        ("tables", os.kill, signal.SIGTERM),
        ("tables", os.killpg, signal.SIGKILL),
    ],
)
def test_a_stopped_run_ends_as_an_unbroken_one(
    facefit, start, wait_until, photos, files, output, send, number
):
    assert facefit(f"align photos -o unbroken/{output} --draw unbroken/drawn --jobs 1").code == 0
    line = f"align photos -o out/{output} --draw out/drawn --jobs 2"
    Path("photos/70.jpg").rename("aside")
    os.mkfifo("photos/70.jpg")  # Reading it blocks, so the run cannot end before it is stopped.
    process = start(f"facefit {line}")
    wait_until(Path("out/drawn/10.jpg").exists)
    send(process.pid, number)
    assert process.stderr.read() == b""  # Its end shows that the workers are gone too.
    assert process.wait() in (130, -signal.SIGKILL)
    shown = {name: data for name, data in files("out").items() if ".facefit-" not in name}
    assert shown.items() < files("unbroken").items()

    first_done = Path("out/drawn/0.jpg").stat()
    Path("aside").replace("photos/70.jpg")
    code, _, errors = facefit(line)
    assert (code, files("out")) == (0, files("unbroken"))
    assert n_passed_over(errors) >= 10
    assert Path("out/drawn/0.jpg").stat().st_mtime_ns == first_done.st_mtime_ns
    assert not list(Path("out").rglob(".*"))


@pytest.mark.parametrize("output", ["all.csv", "tables"])
def test_a_full_disk_stops_the_run_and_loses_nothing(facefit, start, photos, files, output):
    facefit(f"align photos -o unbroken/{output}")
    line = f"align photos -o out/{output}"
    process = start(
        f"facefit {line}", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000,) * 2)
    )
    assert process.communicate()[1].decode() == f"facefit: out/{output}: disk I/O error\n"
    assert process.returncode == 1
    assert not Path("out/all.csv").exists()
    code, _, errors = facefit(line)
    assert (code, files("out")) == (0, files("unbroken"))
    assert n_passed_over(errors) > 10


def test_a_command_that_writes_nothing_leaves_anothers_work(facefit, save, monkeypatch):
    save("a.jpg"), save("b.jpg"), Path("bad.jpg").touch()
    read = jobs.as_picture
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "as_picture", lambda p: signal.raise_signal(2) if p.stem == "b" else read(p))
        assert facefit(line := "align a.jpg b.jpg -o all.csv").code == 130
    assert facefit("align bad.jpg -o all.csv").code == 1
    assert n_passed_over(facefit(line).errors) == 1
    assert not list(Path().glob(".facefit-*"))


@pytest.mark.parametrize(
    ("second", "name"),
    [("-o link.csv", "link.csv"), ("-o here/a.csv", "here/a.csv"), ("--draw b.jpg", "b.jpg")],
)
def test_no_other_way_to_an_output_gets_past_its_lock(facefit, save, start, second, name):
    save("a.jpg")
    Path("link.csv").symlink_to("a.csv"), Path("here").symlink_to(".")
    os.mkfifo("pipe")
    start("facefit align pipe -o a.csv --draw b.jpg")
    with Path("pipe").open("wb"):  # It opens once the first command reads, and keeps that one waiting.
        message = f"facefit: {name}: another facefit command is writing this now"
        assert facefit(f"align a.jpg {second}") == (1, b"", [message])


def test_a_damaged_record_is_named(facefit, save, monkeypatch):
    save("a.jpg")
    save("b.jpg")
    read = jobs.as_picture
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "as_picture", lambda p: signal.raise_signal(2) if p.stem == "b" else read(p))
        facefit("align . -o all.csv")
    (journal,) = Path().glob(".facefit-*/*.sqlite")
    journal.write_bytes(b"?" * 5000)
    code, _, (error,) = facefit("align . -o all.csv")
    assert code == 1
    assert error.endswith(f"{journal.parent}: this record of an earlier run is damaged; delete it")


@pytest.mark.parametrize(
    ("first", "second", "refused"),
    [
        ("out/all.csv", "out/all.csv", True),
        ("out", "out", True),
        ("out", "out --format jsonl", False),
        ("out/all.csv", "out/all.json", False),
    ],
)
def test_two_runs_at_once_do_not_mix(facefit, start, save, face, files, first, second, refused):
    save("a.jpg")
    save("b.jpg", face[::-1])
    for output in {first, second}:
        facefit(f"align a.jpg b.jpg -o {output.replace('out', 'alone')}")
    # The first run stops itself, with one photo done.
    Path("pausing.py").write_text(
        "import signal; from facefit.batch import jobs; from facefit.cli import main\n"
        "read = jobs.as_picture\n"
        "jobs.as_picture = lambda p: (p.stem == 'b' and signal.raise_signal(signal.SIGSTOP)) or read(p)\n"
        "main()"
    )
    process = start(f"pausing align a.jpg b.jpg -o {first}")
    os.waitpid(process.pid, os.WUNTRACED)
    message = f"facefit: {second}: another facefit command is writing this now"
    assert facefit(f"align a.jpg b.jpg -o {second}") == (refused, b"", [message] * refused)
    process.send_signal(signal.SIGCONT)
    assert (process.wait(), files("out")) == (0, files("alone"))


def change_boxes():
    Path("boxes.csv").write_text(Path("boxes.csv").read_text().replace("a.bmp,52", "a.bmp,42"))


def swap_photo_and_keep_its_time():
    before = Path("a.bmp").stat()
    shutil.copyfile("other.bmp", "a.bmp")
    os.utime("a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "options", "n_reused"),
    [
        (None, "", 2),
        (None, "--jobs 1", 2),
        (None, "--focal 99", 0),
        (swap_photo_and_keep_its_time, "", 1),
        (change_boxes, "", 1),
        (lambda: load_model("sift").save("m.facefit"), "", 0),
        (lambda: Path("out/a.csv").unlink(), "", 1),
        (lambda: Path("out/a.csv").write_text("edited"), "", 1),
    ],
    ids=["nothing", "jobs", "option", "photo", "boxes", "model", "removed output", "edited output"],
)
def test_what_has_changed_is_done_again(facefit, save, face, files, monkeypatch, change, options, n_reused):
    for shift, name in enumerate(["a", "b", "c", "other"]):
        save(f"{name}.bmp", np.roll(face, shift, axis=0))
    Path("boxes.csv").write_text("source,x0,y0,x1,y1\n" + "".join(f"{n}.bmp,52,50,148,148\n" for n in "abc"))
    load_model("default").save("m.facefit")
    line, read = "align a.bmp b.bmp c.bmp --boxes boxes.csv --model m.facefit", jobs.as_picture
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "as_picture", lambda p: signal.raise_signal(2) if p.stem == "c" else read(p))
        assert facefit(f"{line} -o out").code == 130
    if change:
        change()
    assert n_passed_over(facefit(f"{line} {options} -o out --overwrite").errors) == n_reused
    facefit(f"{line} {options} -o unbroken")
    assert files("out") == files("unbroken")
