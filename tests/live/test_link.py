"""The page when its server is suspended, stopped or started again."""

import signal
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from tests.live.driver import column, expect

needs_signals = pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="a process cannot be suspended")


@contextmanager
def suspended(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@needs_signals
def test_a_suspended_server_is_named_and_a_file_waits_while_a_camera_drops_frames(visit, server, long_clip):
    file, camera = visit(), visit()
    file.drop("a.webm", long_clip)
    camera.press("Start the camera")
    for live in (file, camera):
        live.wait_for("Tracking")
    file.drop("notes.txt", b"some notes")
    expect(file.alert).to_contain_text("cannot open")
    with suspended(server):
        for live in (file, camera):
            expect(live.status).to_have_text("Waiting for the server")
            expect(live.alert).to_contain_text("nothing is being recorded")
        file.page.wait_for_function("() => video.paused")
    for live in (file, camera):
        live.wait_for_rows(4)
        live.wait_for("Tracking")
        live.press("Pause")
    expect(file.alert).to_contain_text("cannot open")
    expect(camera.alert).to_be_hidden()
    expect(camera.page.locator("#frames")).to_contain_text("dropped")
    assert np.diff(column(camera.saved_rows(), "timestamp")).max() > 1
    assert np.diff(column(file.saved_rows(), "timestamp")) == pytest.approx(0.1)


def test_a_stopped_server_loses_no_rows_and_the_next_begins_a_new_run(visit, serve, long_clip):
    with ExitStack() as running:
        live = visit(port := running.enter_context(serve(model="sift")).port)
        live.drop("a.webm", long_clip)
        live.wait_for_rows(3)
        expect(live.page.locator("#expression")).to_contain_text("sift does not measure expression")
        running.close()
        expect(live.alert).to_contain_text("server has stopped")
        before = live.saved_rows()
        assert len(before) >= 3

        running.enter_context(serve(port, "sift"))
        live.wait_for("Paused")
        live.press("Play")
        live.wait_for_rows(1)
        after = live.saved_rows()
        assert after[: len(before)] == before
        assert (after[len(before)]["source"], after[len(before)]["frame"]) == ("a.webm (2)", "1")
