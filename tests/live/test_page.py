"""The page in headless Chromium, whose fake camera plays a file."""

import base64
import csv
import shutil
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

import facefit

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect = playwright.expect
expect.set_options(timeout=30_000)

DROP = """([name, data]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def scene(astronaut):
    return astronaut[:240, 64:384]


@pytest.fixture(scope="module")
def launch():
    with playwright.sync_playwright() as driver:
        yield lambda *flags: driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *flags])


@pytest.fixture(scope="module")
def browser(launch, tmp_path_factory, make_clip, scene):
    film = make_clip(tmp_path_factory.mktemp("camera") / "film.y4m", [scene] * 5, codec="rawvideo")
    with launch(
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
        "--deny-permission-prompts",
    ) as browser:
        yield browser


@contextmanager
def visit(browser, port, permissions=("camera",)):
    """The page, which must raise no error and ask nothing of any other address."""
    with browser.new_context(permissions=permissions, viewport={"width": 1000, "height": 640}) as context:
        page, errors, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#status")).to_contain_text("Ready")
        yield page
        assert errors == []
        assert all(url.startswith(f"http://127.0.0.1:{port}/") for url in asked)


def drop(page, name, data):
    page.evaluate(DROP, [name, base64.b64encode(data).decode()])


def saved_rows(page):
    with page.expect_download() as download:
        page.get_by_text("Save CSV").click()
    return list(csv.DictReader(download.value.path().read_text().splitlines()))


def points_of(row):
    return np.array([[float(row[f"{axis}_{i}"]) for axis in "xy"] for i in range(68)])


def wait_for_frames(page, count):
    page.locator("#tracked").evaluate(
        "(cell, count) => new Promise((done) => setInterval(() => cell.textContent >= count && done(), 20))",
        count,
    )


def test_the_camera_is_tracked_and_saved(browser, port, scene):
    with visit(browser, port) as page:
        page.get_by_text("Start the camera").click()
        wait_for_frames(page, 5)
        page.get_by_label("Frame to frame").check(force=True)
        wait_for_frames(page, 15)
        expect(page.locator("#faces tr")).to_have_count(1)
        for cell in ("#piefa-time", "#plain-time"):
            expect(page.locator(cell)).to_contain_text("ms")
        page.get_by_text("Stop").click()
        rows = saved_rows(page)
    assert [int(row["frame"]) for row in rows] == list(range(1, len(rows) + 1))
    assert (np.diff([float(row["timestamp"]) for row in rows]) > 0).all()
    # The very first frame that Chromium hands over from a camera does not always show the scene yet.
    assert {(row["source"], row["face_id"]) for row in rows[1:]} == {("camera", "0")}
    assert np.abs(points_of(rows[-1]) - facefit.align(scene).points[0]).mean() < 1.5


def test_a_large_dropped_video_is_saved_in_its_own_pixels(browser, port, tmp_path, make_clip, scene):
    large = scene.repeat(5, axis=0).repeat(5, axis=1)
    clip = make_clip(
        tmp_path / "clip.webm", [large] * 6, rate=5, codec="libvpx", options={"deadline": "realtime"}
    )
    with visit(browser, port) as page:
        drop(page, "<b>a, b.webm", clip.read_bytes())
        expect(page.locator("#status")).to_contain_text("Tracking <b>a, b.webm")
        expect(page.locator("#status")).to_contain_text("Ready")
        rows = saved_rows(page)
    assert {row["source"] for row in rows} == {"<b>a, b.webm"}
    assert {float(row["timestamp"]) for row in rows} <= {0, 0.2, 0.4, 0.6, 0.8, 1}
    assert np.abs(points_of(rows[0]) - facefit.align(large).points[0]).mean() < 7


def test_frames_are_dropped_while_the_server_is_busy(browser, port):
    with visit(browser, port) as page:
        page.evaluate("() => { window.nSent = 0; WebSocket.prototype.send = () => window.nSent++; }")
        page.get_by_text("Start the camera").click()
        page.evaluate("new Promise((done) => setInterval(() => nSent && setTimeout(done, 500), 20))")
        assert page.evaluate("nSent") <= 4  # Two frames, each with its caption.


def test_a_refused_permission_and_a_file_that_is_no_video(browser, port):
    with visit(browser, port, permissions=()) as page:
        page.get_by_text("Use camera").click()
        expect(page.get_by_role("alert")).to_contain_text("not allowed to use the camera")
        drop(page, "notes.txt", b"some notes")
        expect(page.get_by_role("alert")).to_contain_text("cannot play “notes.txt”")


def test_no_camera(launch, port):
    with launch("--use-fake-device-for-media-stream=device-count=0") as browser, visit(browser, port) as page:
        page.get_by_text("Use camera").click()
        expect(page.get_by_role("alert")).to_contain_text("No camera was found")


def test_a_stopped_server_loses_no_rows(browser, serve):
    with ExitStack() as running, visit(browser, port := running.enter_context(serve())) as page:
        page.get_by_text("Use camera").click()
        wait_for_frames(page, 3)
        running.close()
        expect(page.get_by_role("alert")).to_contain_text("server has stopped")
        assert len(saved_rows(page)) >= 3
        running.enter_context(serve(port))
        expect(page.locator("#status")).to_contain_text("Ready")
