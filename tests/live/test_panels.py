import cv2
import numpy as np
import pytest

from tests.live.driver import column, expect

FLIP = "() => { setInterval(() => document.querySelector('[name=tracker]:not(:checked)').click(), 40); }"


def test_irises_gaze_person_and_expression_are_shown_as_they_are_saved(live):
    live.press("Try the example")
    live.wait_for("Finished astronaut.jpg")
    (row,) = live.saved_rows()
    irises = np.array([[float(row[f"{side}_iris_{axis}"]) for axis in "xyr"] for side in ("right", "left")])
    assert live.marks("arc", (512, 512))[68:] == pytest.approx(irises, abs=0.6)
    x0, y0, x1, y1 = (float(row[f"box_{side}"]) for side in ("x0", "y0", "x1", "y1"))
    gaze = np.array([[float(row[f"gaze_{eye}_{axis}"]) for axis in "xy"] for eye in "01"])
    ends = live.marks("lineTo", (512, 512))[:, :2]
    for tip in irises[:, :2] + np.sqrt((x1 - x0) * (y1 - y0)) * gaze:
        assert np.abs(ends - tip).max(axis=1).min() < 0.6
    down = live.page.locator(".legend span", has_text="down").locator("b").inner_text()
    assert float(down.replace("−", "-")[:-1]) == pytest.approx(
        np.degrees(float(row["gaze_angle_y"])), abs=0.6
    )
    expect(live.page.locator("#faces td").nth(1)).to_have_text(row["person_id"])

    for kind, example in {"Blendshapes": "mouthSmileLeft", "Action units": "AU12_p"}.items():
        live.choose(kind)
        bars = live.page.get_by_role("meter").evaluate_all(
            "(bars) => bars.map((bar) => [bar.ariaLabel, bar.firstChild.getBoundingClientRect().width"
            " / bar.getBoundingClientRect().width])"
        )
        assert dict(bars)[example] > 0.2
        assert dict(bars) == pytest.approx({name: float(row[name]) for name, _ in bars}, abs=0.01)


def test_the_switch_redraws_a_stopped_picture_and_changes_no_row(live, film, astronaut):
    frames = [astronaut[:240, 100 + i : 340 + i] for i in range(8)]
    live.drop("a.webm", film([*frames[:6], *(cv2.blur(frame, (7, 7)) for frame in frames[6:])]))
    live.wait_for("Finished")
    expect(live.page.locator("#comparison")).to_contain_text("adapt=False")
    expect(live.page.get_by_text("Shake is how far")).to_be_visible()
    adapted = live.marks("arc", (240, 240))[:68]
    live.choose("Off")
    expect(live.page.get_by_text("a view only")).to_be_visible()
    assert 0.01 < np.abs(live.marks("arc", (240, 240))[:68] - adapted).mean() < 5

    live.page.evaluate(FLIP)
    live.press("Replay")
    live.wait_for("Finished a.webm (2)")
    rows = [row | {"source": ""} for row in live.saved_rows()]
    assert rows[8:] == rows[:8]


def test_the_plots_name_one_face_and_draw_no_other(live, film, pair):
    left, right = pair.copy(), pair.copy()
    left[:, 160:] = right[:, :160] = 128
    live.drop("a.webm", film([left] * 4 + [left * 0] + [right] * 2 + [pair] * 3, rate=5))
    live.wait_for("Finished")
    rows, subject = live.saved_rows(), live.page.locator("#plots .subject")
    last = [row for row in rows if row["frame"] == "10"]
    assert len(last) == 2
    for face in last:
        live.choose(f"Face {face['face_id']}")
        expect(subject).to_have_text([f"face {face['face_id']} · person {face['person_id']}"] * 3)
        own = [row for row in rows if row["face_id"] == face["face_id"]]
        heights = live.marks("lineTo", (1, 1), "#plots canvas")[:, 1].reshape(3, -1)
        assert heights.shape[1] == len(own) < 9
        # The plot has zero in its middle, and the two faces are rolled opposite ways.
        assert (np.sign(-heights[2]) == np.sign(column(own, "pose_Rz"))).all()
