"""What the server does for one open page: frames in, and faces and table rows out."""

import io
import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from facefit import limits
from facefit.errors import FacefitError
from facefit.examples import example_photo
from facefit.io.images.files import as_picture
from facefit.model import Model
from facefit.results.drawing import PALETTE
from facefit.results.faces import Faces
from facefit.results.rows import Layout, Result
from facefit.results.tables import write_csv
from facefit.tracker import Tracker

# The page shrinks larger frames to this many pixels on their longer side.
LONGEST_SIDE = 1280
# Both trackers see every frame, so that the page can plot them together and switch at once.
METHODS: dict[str, dict[str, Any]] = {"piefa": {}, "plain": {"particles": 1, "smooth": False}}


@dataclass(frozen=True)
class Caption:
    """What the page says of the grey pixels that it sends next.

    frame: from 1, which starts a new video.
    method: whose results go into the table.
    shrink: the video's width over `width`.
    """

    source: str
    frame: int
    time: float
    method: str
    width: int
    height: int
    shrink: float

    def __post_init__(self) -> None:
        counts = (self.frame, self.width, self.height)
        if not (
            isinstance(self.source, str)
            and self.method in METHODS
            and all(isinstance(count, int) and count > 0 for count in counts)
            and max(self.width, self.height) <= LONGEST_SIDE
            and math.isfinite(self.time)
            and 1 <= self.shrink <= limits.MAX_COORDINATE
        ):
            raise FacefitError("a frame's caption is not valid")


class Session:
    """The trackers of one page. The page keeps the rows, so that they outlive the server."""

    def __init__(self, model: Model) -> None:
        self._trackers = {name: Tracker(model, **method) for name, method in METHODS.items()}
        self._layout = Layout(model.scheme, model.name, timed=True)

    def warm_up(self) -> None:
        """Load, or compile, all that tracking needs, which would otherwise hold up the first frames."""
        picture = as_picture(example_photo())
        for tracker in [*self._trackers.values()] * 3:
            tracker.update(picture)

    def greeting(self) -> dict[str, Any]:
        scheme = self._layout.scheme
        return {
            "model": self._layout.model_name,
            "lines": scheme.lines,
            "openings": list(scheme.openings),
            "palette": [f"#{bytes(colour).hex()}" for colour in PALETTE],
            "longestSide": LONGEST_SIDE,
            "header": self._csv([]),
        }

    def track(self, caption: Caption, pixels: bytes) -> dict[str, Any]:
        """Each method's faces and time, in the sent frame's pixels, and CSV rows, in the video's."""
        if len(pixels) != caption.width * caption.height:
            raise FacefitError(f"a frame of {caption.width} x {caption.height} has {len(pixels)} bytes")
        grey = np.frombuffer(pixels, np.uint8).reshape(caption.height, caption.width)
        reply: dict[str, Any] = {}
        # They take turns to go first, which costs more because the processor's caches are cold.
        for name, tracker in list(self._trackers.items())[:: 1 if caption.frame % 2 else -1]:
            if caption.frame == 1:
                tracker.reset()
            began = time.perf_counter()
            faces = tracker.update(grey, caption.time)
            reply[name] = {"ms": 1000 * (time.perf_counter() - began), "faces": _describe(faces)}
            if name == caption.method:
                reply["rows"] = self._rows(faces, caption, tracker.shot)
        return reply

    def _rows(self, faces: Faces, caption: Caption, shot: int) -> str:
        result = Result(faces.scaled(caption.shrink), frame=caption.frame, timestamp=caption.time, shot=shot)
        return self._csv([(caption.source, self._layout.rows([result]))]).partition("\n")[2]

    def _csv(self, blocks: list[Any]) -> str:
        file = io.BytesIO()
        write_csv(file, self._layout, blocks)
        return file.getvalue().decode()


def _describe(faces: Faces) -> list[dict[str, Any]]:
    return [
        {
            "id": face.id,
            "confidence": face.confidence,
            "points": face.points.astype(float).round(2).tolist(),
            "seen": seen,
            "box": face.box.tolist(),
            "angles": face.pose[3:].tolist() if np.isfinite(face.pose).all() else None,
            "openings": [ratio if math.isfinite(ratio) else None for ratio in face.openings.tolist()],
        }
        for face, seen in zip(faces, faces.seen.tolist(), strict=True)
    ]
