import base64

import cv2
import numpy as np

import facefit
from tests.live.driver import column, expect, points_of

# Chromium does this by itself about every other time.
EARLY_FRAME = """() => {
  const videos = HTMLVideoElement.prototype, request = videos.requestVideoFrameCallback;
  videos.requestVideoFrameCallback = function (callback) {
    videos.requestVideoFrameCallback = request;
    queueMicrotask(() => callback(performance.now(), { presentedFrames: 0 }));
  };
}"""


def test_the_camera_is_shown_mirrored_and_saved_as_it_is_from_its_first_frame(live, scene):
    live.page.evaluate(EARLY_FRAME)
    live.press("Start the camera")
    live.wait_for_rows(4)
    live.wait_for("Tracking camera")
    live.press("Stop camera")
    live.wait_for("Ready")
    assert live.page.evaluate("video.srcObject.getTracks()[0].readyState") == "ended"

    rows, truth = live.saved_rows(), facefit.align(scene).points[0]
    assert column(rows, "frame").tolist() == list(range(1, len(rows) + 1))
    assert (np.diff(column(rows, "timestamp")) > 0).all()
    assert {(row["source"], row["face_id"], row["person_id"]) for row in rows} == {("camera", "0", "0")}
    assert np.abs(points_of(rows[0]) - truth).mean() < 1.5

    assert np.abs(live.marks("arc", (320, 240))[:68, :2] - (truth * (-1, 1) + (319, 0))).mean() < 1.5
    png = base64.b64decode(live.page.evaluate("view.toDataURL()").split(",")[1])
    shown = cv2.resize(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR), (320, 240))[..., ::-1]
    assert np.median(cv2.absdiff(shown, scene[:, ::-1])) < 6 < np.median(cv2.absdiff(shown, scene))


def test_a_hidden_tab_says_what_the_camera_missed(live):
    live.press("Start the camera")
    live.wait_for("Tracking")
    live.hide(True)
    live.wait_for("Paused")
    live.hide(False)
    expect(live.alert).to_contain_text("while this tab was hidden")
    live.wait_for_rows(3)


def test_a_camera_that_is_refused_or_absent(visit):
    live = visit(permissions=())
    live.press("Start the camera")
    expect(live.alert).to_contain_text("not allowed to use the camera")
    live.page.evaluate(
        "() => { navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotFoundError' }); }"
    )
    live.press("Start the camera")
    expect(live.alert).to_contain_text("No camera was found")
