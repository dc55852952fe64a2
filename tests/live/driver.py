"""The live page, as its tests use it and watch it."""

import base64
import csv
import re
from contextlib import contextmanager

import numpy as np
import pytest

from tests.browser import PATIENCE_MS

expect = pytest.importorskip("playwright.sync_api").expect

# Keeps what each canvas was last given to draw, in shares of its size, and the video that was last played.
_SPY = """
const pens = CanvasRenderingContext2D.prototype;
for (const name of ["arc", "lineTo", "drawImage", "scale"]) {
  const original = pens[name];
  pens[name] = function (...values) {
    const { canvas } = this;
    if (name === "drawImage" || name === "scale") canvas.marks = { arc: [], lineTo: [] };
    else {
      const { x, y } = this.getTransform().transformPoint({ x: values[0], y: values[1] });
      canvas.marks[name].push([x / canvas.width, y / canvas.height, (values[2] ?? 0) / canvas.width]);
    }
    return original.apply(this, values);
  };
}
const { play } = HTMLMediaElement.prototype;
HTMLMediaElement.prototype.play = function () { return play.call((window.video = this)); };
"""
_DROP = """([name, data]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
# Headless Chromium never hides a tab.
_HIDE = """(value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


class LivePage:
    def __init__(self, page):
        self.page, self.status, self.alert = page, page.locator("#status"), page.locator("[role=alert]")

    @classmethod
    @contextmanager
    def open(cls, browser, port, permissions):
        address, errors, asked = f"http://127.0.0.1:{port}/", [], []
        with browser.new_context(permissions=permissions, viewport={"width": 850, "height": 560}) as context:
            page = context.new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.add_init_script(_SPY)
            page.on("pageerror", lambda error: errors.append(error))
            page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
            page.goto(address)
            live = cls(page)
            live.wait_for("Ready")
            yield live
        assert errors == []
        assert all(url.startswith(address) for url in asked)

    def button(self, name):
        return self.page.get_by_role("button", name=re.compile(f"^{name}"))

    def press(self, name):
        self.button(name).click()

    def choose(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()

    def drop(self, name, data):
        self.page.evaluate(_DROP, [name, base64.b64encode(data).decode()])

    def hide(self, hidden):
        self.page.evaluate(_HIDE, hidden)

    def wait_for(self, status):
        expect(self.status).to_contain_text(status)

    def n_rows(self):
        return int(self.page.text_content("#rows").split()[0])

    def wait_for_rows(self, n_more):
        count = self.n_rows() + n_more
        self.page.wait_for_function("(n) => parseInt(rows.textContent) >= n", arg=count)

    def saved_rows(self):
        with self.page.expect_download() as download:
            self.press("Save CSV")
        return list(csv.DictReader(download.value.path().read_text("utf-8").splitlines()))

    def marks(self, kind, size, canvas="#view"):
        """(n, 3): x, y and radius of each "arc" or "lineTo", in pixels of a picture of that size."""
        marks = self.page.locator(canvas).first.evaluate("(canvas, kind) => canvas.marks[kind]", kind)
        return np.reshape(marks, (-1, 3)) * (*size, size[0]) - (0.5, 0.5, 0)


def points_of(row):
    return np.array([[float(row[f"{axis}_{i}"]) for axis in "xy"] for i in range(68)])


def column(rows, name):
    return np.array([float(row[name]) for row in rows])
