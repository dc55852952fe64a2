"""Headless Chromium, for the tests of the live page and of the report."""

import shutil
from contextlib import contextmanager

import pytest

PATIENCE_MS = 90_000  # Only a failing test waits this long.


@contextmanager
def chromium(*flags):
    """Skips the test if there is none."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=["--disable-gpu", *flags]) as browser,
    ):
        yield browser
