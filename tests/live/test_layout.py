import numpy as np

from facefit.io.images.files import encode_photo
from tests.live.driver import expect

SIZES = [(360, 640), (850, 560), (1366, 650), (1920, 1080)]
# The visible controls whose middle is in the window, but under something else.
COVERED = """() => [...document.querySelectorAll("button")].filter((button) => {
  const { x, y, width, height } = button.getBoundingClientRect();
  const top = document.elementFromPoint(x + width / 2, y + height / 2);
  return width && top && !button.contains(top);
}).map((button) => button.textContent)"""


def check_each_size(live, camera):
    for width, height in SIZES:
        live.page.set_viewport_size({"width": width, "height": height})
        live.page.evaluate("scrollTo(0, 0)")
        expect(live.alert).to_be_in_viewport(ratio=0.99)
        expect(live.button(camera)).to_be_in_viewport(ratio=0.99)
        assert live.page.evaluate(COVERED) == []
        assert live.page.evaluate("document.documentElement.scrollWidth") <= width
        if width > 800 and live.n_rows():
            expect(live.page.locator("#faces tbody tr").nth(2)).to_be_in_viewport(ratio=0.99)
        live.page.evaluate("scrollTo(0, 1e4)")
        expect(live.alert).to_be_in_viewport(ratio=0.99)


def test_messages_controls_and_faces_are_in_sight_at_any_size(live, astronaut):
    live.drop("notes.txt", b"some notes")
    check_each_size(live, "Start the camera")
    live.drop("three.png", encode_photo(np.hstack([astronaut[:240, 145:305]] * 3), ".png"))
    live.wait_for("Finished")
    live.drop("notes.txt", b"some notes")
    check_each_size(live, "Use camera")
