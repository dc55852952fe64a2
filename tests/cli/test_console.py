import io
import sys

import pytest

from facefit.cli import console


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "delay", "shown"), [(Terminal, 0, True), (Terminal, 60, False), (io.StringIO, 0, False)]
)
def test_only_long_work_on_a_terminal_shows_a_bar(monkeypatch, stream, delay, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := stream())
    monkeypatch.setattr(console, "_DELAY_SECONDS", delay)
    with console.Progress("[red]a.mp4") as progress:
        progress.show(3, 4)
    assert ("[red]a.mp4" in screen.getvalue() and "75%" in screen.getvalue()) == shown


def test_a_name_cannot_steer_the_terminal(capsys):
    console.say("2 bad labels:\n  a\x1b[2J.pts\n  b\né.pts")
    assert capsys.readouterr().err == "facefit: 2 bad labels:\n  a\\x1b[2J.pts\n  b\\né.pts\n"
