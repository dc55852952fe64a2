"""Whether `facefit live` keeps up with a 640x480 camera at 30 frames a second, in headless Chromium.

python benchmarks/live.py [SCREENSHOT.jpg]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

import facefit
from facefit.io.images.files import read_rgb

SECONDS = 15
CELLS = {"frames": "Frames", "default-time": "Tracker's time", "unadapted-time": "With `adapt=False`"}


def write_film(path: Path) -> None:
    """The example photo swaying, as a Y4M loop for Chromium's fake camera."""
    photo = read_rgb(facefit.example_photo())
    with path.open("wb") as film:
        film.write(b"YUV4MPEG2 W640 H480 F30:1 Ip A1:1 C420jpeg\n")
        for phase in np.linspace(0, 2 * np.pi, 120, endpoint=False):
            move = cv2.getRotationMatrix2D((225, 127), 12 * np.sin(phase), 1.9)
            move[:, 2] += 95 + 25 * np.cos(phase), 85
            frame = cv2.warpAffine(photo, move, (640, 480), borderMode=cv2.BORDER_REFLECT)
            film.write(b"FRAME\n" + cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).tobytes())


def watch(address: str, film: Path, screenshot: str | None) -> list[str]:
    flags = [
        "--disable-gpu",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
    ]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(permissions=["camera"], viewport={"width": 1366, "height": 768})
        page.goto(address)
        page.get_by_text("Start the camera").click()
        page.wait_for_timeout(1000 * SECONDS)
        figures = [page.inner_text(f"#{cell}") for cell in CELLS]
        if screenshot:
            page.evaluate("document.activeElement.blur()")
            page.screenshot(path=screenshot, quality=88)
    return figures


def main(screenshot: str | None = None) -> None:
    command = [sys.executable, "-m", "facefit", "live", "--no-browser", "--port", "0"]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            address = next(word for word in server.stderr.readline().decode().split() if "://" in word)
            write_film(film := Path(folder, "camera.y4m"))
            figures = watch(address, film, screenshot)
        finally:
            server.terminate()
    for row in (CELLS.values(), ["---"] * len(CELLS), figures):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
