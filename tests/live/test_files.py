import io

import cv2
import numpy as np
import pytest
from PIL import Image

import facefit
from facefit.io.images.files import encode_photo
from tests.live.driver import column, expect, points_of

# Holds the page up at the third frame for as long as several more, which the browser then passes over.
HICCUP = """() => {
  const { send } = WebSocket.prototype;
  WebSocket.prototype.send = function (data) {
    send.call(this, data);
    if (data.includes?.('"frame":3,')) setTimeout(() => {
      for (const end = performance.now() + 200; performance.now() < end; );
    });
  };
}"""


@pytest.mark.parametrize("n", [6, 12], ids=["to the end", "in the middle"])
def test_every_frame_of_a_file_is_tracked_though_the_browser_skips(live, film, astronaut, n):
    live.page.evaluate(HICCUP)
    live.drop("a.webm", film([astronaut[:240, 100 + 3 * i : 340 + 3 * i] for i in range(n)]))
    live.wait_for("Finished")
    rows = live.saved_rows()
    assert column(rows, "timestamp") == pytest.approx(np.arange(n) / 30, abs=1e-3)
    places = np.array([points_of(row)[:, 0].mean() for row in rows])
    assert places - places[0] == pytest.approx(-3 * np.arange(n), abs=1.4)


def test_a_browser_that_cannot_go_back_for_frames_says_so(live, film, scene):
    live.page.evaluate("() => { window.VideoFrame = class { timestamp = 0; close() {} }; }")  # As in Firefox.
    live.page.evaluate(HICCUP)
    live.drop("a.webm", film([scene] * 15))
    expect(live.alert).to_contain_text("skipped some of the video’s frames")
    expect(live.page.locator("#frames")).to_contain_text("dropped")


def test_a_large_video_is_saved_in_its_own_pixels_under_its_own_name(live, film, scene):
    large = cv2.resize(scene, None, fx=5, fy=5)
    live.drop("<b>a, b.webm", film([large] * 2))
    live.wait_for("Finished <b>a, b.webm")
    rows = live.saved_rows()
    assert [row["source"] for row in rows] == ["<b>a, b.webm"] * 2
    assert np.abs(points_of(rows[0]) - facefit.align(large).points[0]).mean() < 7
    assert np.abs(live.marks("arc", (1600, 1200))[:68, :2] - points_of(rows[1])).max() < 3


def test_a_file_plays_on_past_a_wrong_drop_and_waits_for_a_hidden_tab(live, long_clip):
    live.drop("a.webm", long_clip)
    live.wait_for("Tracking")
    live.drop("notes.mp4", b"some notes")
    expect(live.alert).to_contain_text("cannot open “notes.mp4”")
    live.wait_for_rows(3)
    live.hide(True)
    live.wait_for("Paused")
    assert live.page.evaluate("video.paused")
    live.hide(False)
    live.wait_for_rows(4)
    rows = live.saved_rows()
    assert {row["source"] for row in rows} == {"a.webm"}
    assert column(rows, "timestamp") == pytest.approx(np.arange(len(rows)) / 10)


def test_a_pause_goes_on_with_the_run_and_a_jump_begins_another(live, long_clip):
    live.drop("a.webm", long_clip)
    live.wait_for("Tracking")
    expect(live.button("Pause")).to_be_focused()
    live.page.keyboard.press("Space")
    live.wait_for("Paused")
    assert live.page.evaluate("video.paused")
    live.press("Play")
    live.wait_for_rows(3)

    live.page.get_by_label("Position").fill("19.55")
    expect(live.page.locator("#clock")).to_have_text("0:19.6 / 0:20.0")
    expect(live.page.locator("#frames")).to_have_text("Play begins a new run here")
    n_before = live.n_rows()
    live.page.keyboard.press("Space")
    live.wait_for("Finished a.webm (2)")
    rows = live.saved_rows()
    first, second = rows[:n_before], rows[n_before:]
    assert {row["source"] for row in first} == {"a.webm"}
    assert column(first, "timestamp") == pytest.approx(np.arange(n_before) / 10)
    assert {row["source"] for row in second} == {"a.webm (2)"}
    assert column(second, "timestamp") == pytest.approx([19.6, 19.7, 19.8, 19.9])
    assert column(second, "frame").tolist() == [1, 2, 3, 4]


def test_runs_are_told_apart_counted_and_cleared(live, film, scene, pair):
    live.drop("a.webm", film([scene] * 2))
    live.wait_for("Finished a.webm")
    live.press("Replay")
    live.wait_for("Finished a.webm (2)")
    live.drop("a.webm", film([pair, pair * 0]))
    live.wait_for("Finished a.webm (3)")
    expect(live.button("Save CSV")).to_have_text("Save CSV 7 rows")
    live.press("Clear")
    live.press("Keep them")
    rows = live.saved_rows()
    assert [row["source"] for row in rows] == ["a.webm"] * 2 + ["a.webm (2)"] * 2 + ["a.webm (3)"] * 3

    live.press("Clear")  # Saved rows need no question.
    expect(live.button("Save CSV")).to_be_disabled()
    live.press("Play")
    expect(live.button("Save CSV")).to_have_text("Save CSV 3 rows")
    live.press("Clear")
    live.press("Clear them")
    live.drop("b.webm", film([scene]))
    live.wait_for("Finished b.webm")
    assert [row["source"] for row in live.saved_rows()] == ["b.webm"]


def test_a_photo_gets_its_landmarks_as_a_viewer_shows_it(live, scene):
    exif, jpeg = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6  # Stored on its side, as phones do.
    Image.fromarray(np.rot90(scene)).save(jpeg, "JPEG", exif=exif, quality=95)
    live.drop("me", jpeg.getvalue())
    live.wait_for("Finished me")
    expect(live.alert).to_be_hidden()
    (row,) = live.saved_rows()
    assert np.abs(points_of(row) - facefit.align(jpeg.getvalue()).points[0]).mean() < 0.5
    assert np.abs(live.marks("arc", (320, 240))[:68, :2] - points_of(row)).max() < 1


def test_a_small_face_in_a_large_photo_is_fitted_as_by_align(live, scene):
    wide = np.pad(scene, ((0, 0), (5000, 0), (0, 0)))
    live.drop("wide.png", encode_photo(wide, ".png"))
    live.wait_for("Finished")
    (row,) = live.saved_rows()
    assert np.abs(points_of(row) - facefit.align(wide).points[0]).mean() < 0.1
