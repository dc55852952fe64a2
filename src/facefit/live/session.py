"""What the server does for one open page: frames in, and faces and table rows out."""

import io
import math
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from facefit import limits
from facefit.aligner import Aligner
from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.examples import example_photo
from facefit.io.images.files import as_picture
from facefit.live.messages import describe_faces, describe_model, describe_unadapted
from facefit.model import Model
from facefit.results.faces import Faces
from facefit.results.rows import Blocks, Layout, Result
from facefit.results.table_writers import write_csv
from facefit.tracker import Tracker

# The page shrinks larger pictures to this many pixels on their longer side.
LONGEST_SIDES = {"frame": 1280, "photo": 8192}


@dataclass(frozen=True)
class Caption:
    """What the page says of the grey pixels that it sends next.

    frame: from 1, which starts a new video.
    shrink: the video's or photo's own width over `width`.
    """

    source: str
    frame: int
    time: float
    width: int
    height: int
    shrink: float
    photo: bool = False

    def __post_init__(self) -> None:
        counts = (self.frame, self.width, self.height)
        if not (
            isinstance(self.source, str)
            and all(isinstance(count, int) and count > 0 for count in counts)
            and max(self.width, self.height) <= LONGEST_SIDES["photo" if self.photo else "frame"]
            and math.isfinite(self.time)
            and 1 <= self.shrink <= limits.MAX_COORDINATE
        ):
            raise FacefitError("a frame's caption is not valid")


class Session:
    """The trackers of one page. The page keeps the rows, so that they outlive the server.

    Rows are always the default tracker's. The unadapted one sees every frame too, so that the page can
    show either at once.
    """

    def __init__(self, model: Model) -> None:
        aligner = Aligner(model, measure="all")
        self._model, self._default_min_face = model, aligner.min_face
        self._layout = Layout(model.scheme, model.name, timed=True, measures=aligner.collector.measures)
        self._trackers = self._new_trackers(shrink=1)

    def warm_up(self) -> None:
        """Load, or compile, all that tracking needs, which would otherwise hold up the first frames."""
        picture = as_picture(example_photo())
        for tracker in [*self._trackers.values()] * 3:
            tracker.update(picture)

    def greeting(self) -> dict[str, Any]:
        return describe_model(self._model) | {"longestSides": LONGEST_SIDES, "header": self._csv([])}

    def answer(self, caption: Caption, pixels: bytes) -> dict[str, Any]:
        """The CSV's rows, and each tracker's faces and CPU time, in the video's or photo's own pixels."""
        if len(pixels) != caption.width * caption.height:
            raise FacefitError(f"a frame of {caption.width} x {caption.height} has {len(pixels)} bytes")
        grey = np.frombuffer(pixels, np.uint8).reshape(caption.height, caption.width)
        return self._align(caption, grey) if caption.photo else self._track(caption, grey)

    def _min_face(self, shrink: float) -> float:
        """The commands' smallest face, in a shrunken picture's pixels."""
        return max(self._default_min_face / shrink, limits.SMALLEST_MIN_FACE)

    def _new_trackers(self, shrink: float) -> dict[str, Tracker]:
        new = partial(Tracker, self._model, min_face=self._min_face(shrink), measure="all")
        return {"default": new(), "unadapted": new(adapt=False)}

    def _align(self, caption: Caption, grey: Pixels) -> dict[str, Any]:
        aligner = Aligner(self._model, min_face=self._min_face(caption.shrink), measure="all")
        faces = aligner(grey).scaled(caption.shrink)
        faces = replace(faces, person_ids=faces.ids)
        return {"rows": self._rows(caption, faces, shot=0), "default": {"faces": describe_faces(faces)}}

    def _track(self, caption: Caption, grey: Pixels) -> dict[str, Any]:
        if caption.frame == 1:
            self._trackers = self._new_trackers(caption.shrink)
        faces, ms = {}, {}
        # They take turns to go first, which costs more because the processor's caches are cold.
        for name, tracker in list(self._trackers.items())[:: 1 if caption.frame % 2 else -1]:
            began = time.thread_time()
            faces[name] = tracker.update(grey, caption.time)
            ms[name] = 1000 * (time.thread_time() - began)
        default, unadapted = (faces[name].scaled(caption.shrink) for name in self._trackers)
        return {
            "rows": self._rows(caption, default, self._trackers["default"].shot),
            "default": {"ms": ms["default"], "faces": describe_faces(default)},
            "unadapted": {"ms": ms["unadapted"], "faces": describe_unadapted(unadapted, default)},
        }

    def _rows(self, caption: Caption, faces: Faces, shot: int) -> str:
        result = Result(faces, frame=caption.frame, timestamp=caption.time, shot=shot)
        return self._csv([(caption.source, self._layout.rows([result]))]).partition("\n")[2]

    def _csv(self, blocks: Blocks) -> str:
        file = io.BytesIO()
        write_csv(file, self._layout, blocks)
        return file.getvalue().decode()
