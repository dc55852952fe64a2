"""Fixtures for all tests."""

import re
import signal
import tomllib
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import settings

from facefit.examples import example_photo
from facefit.io.images.files import read_rgb

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# A shell starts its background jobs with Ctrl-C ignored, and the tests of stopping need it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def astronaut():
    """The bundled photo: (512, 512, 3) RGB, read-only. The face's box is about 177, 78, 272, 178."""
    pixels = read_rgb(example_photo())
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("there is no shared/data folder beside the checkout")
    return folder


@pytest.fixture(scope="session")
def make_clip():
    """`make_clip(path, frames, ...)` writes RGB or grey arrays as a video, and returns the path."""
    return _make_clip


def _make_clip(
    path,
    frames,
    *,
    rate=30,
    times=None,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    sound=None,
    prepare=None,
):
    """times: seconds, one for each frame. sound: a codec, for a 440 Hz tone. prepare: gets the stream."""
    frames = list(frames)
    tick = Fraction(1, rate) if times is None else Fraction(1, 1000)
    stamps = range(len(frames)) if times is None else [round(time * 1000) for time in times]
    # With its index first, an MP4 that is cut short can still be opened.
    layout = {"movflags": "faststart"} if Path(path).suffix.lower() in (".mp4", ".mov") else {}
    usual = {"preset": "veryfast", "crf": "14"} if codec == "libx264" else {}
    with av.open(f"file:{path}", "w", container_options=layout) as container:
        stream = container.add_stream(codec, rate, options=usual | (options or {}))
        coder = stream.codec_context
        coder.height, coder.width = frames[0].shape[:2]
        coder.pix_fmt, coder.time_base = pix_fmt, tick
        audio = container.add_stream(sound, 48000, layout="mono", bit_rate=64000) if sound else None
        if prepare:
            prepare(stream)
        for stamp, pixels in zip(stamps, frames, strict=True):
            rgb = np.dstack([pixels] * 3) if pixels.ndim == 2 else np.ascontiguousarray(pixels)
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame = frame.reformat(format=pix_fmt, dst_color_range=coder.color_range)
            frame.pts, frame.time_base = stamp, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            seconds = np.arange(round((stamps[-1] * tick + Fraction(1, rate)) * 48000)) / 48000
            wave = np.sin(2 * np.pi * 440 * seconds, dtype=np.float32)[None] / 2
            tone = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
            tone.sample_rate, tone.pts, tone.time_base = 48000, 0, Fraction(1, 48000)
            container.mux(audio.encode(tone) + audio.encode())
    return path


@pytest.fixture(scope="session")
def figures(request):
    """`figures(name=measured, ...)` asserts that each agrees with its entry in figures.toml."""
    return partial(_compare_figures, request.config.getoption("--update-figures"))


def pytest_addoption(parser):
    parser.addoption("--update-figures", action="store_true", help="write what is measured to figures.toml")


def _compare_figures(update, **measured):
    path = Path(__file__).with_name("figures.toml")
    text = path.read_text("utf-8")
    if update:
        for name, value in measured.items():
            text = re.sub(rf"(?m)^({name} = \{{ value = )[^, ]+", rf"\g<1>{value:.4g}", text)
        path.write_text(text, "utf-8")
    entries = tomllib.loads(text)
    expected = {name: pytest.approx(entries[name]["value"], abs=entries[name]["within"]) for name in measured}
    assert measured == expected
