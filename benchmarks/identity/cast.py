"""The people of the trials: one set to test on, and another to tune on."""

from functools import cached_property
from itertools import batched
from zlib import crc32

import cv2

from benchmarks.harness.bench import read_rows
from benchmarks.identity.footage import clips_in
from facefit.io.images.files import read_rgb

STILL = 224, 256  # The width and height of a photo, as a frame.
TO_A_VIDEO = 10


class Cast:
    """Each list of people has one photo for each, or for `sitters` two, from different cameras."""

    _footage, _labels = "footage/test", "fairface_label_val.csv"

    def __init__(self, bench):
        self.bench = bench

    @property
    def clips(self):
        return clips_in(self.bench.data / self._footage, 4)

    def groups(self):
        """For each of FairFace's groups, lists of ten strangers of one sex."""
        folder, photos = self.bench.given("fairface"), {}
        for row in read_rows(folder / self._labels):
            path = folder / "fair_face" / row["file"]
            if self._takes(path) and path.exists():
                photos.setdefault((row["race"].replace("_", " "), row["gender"]), []).append(path)
        groups = {}
        for (group, _), paths in sorted(photos.items()):
            videos = [video for video in batched(paths, TO_A_VIDEO, strict=False) if len(video) == TO_A_VIDEO]
            groups.setdefault(group, []).extend(self.bench.some(videos))
        return groups

    @cached_property
    def portraits(self):
        return self.bench.photos("portraits/test")

    @cached_property
    def sitters(self):
        """MUCT's, who share one backdrop. In a name such as i001qa, the last letter is the camera."""
        photos = {}
        for path in sorted((self.bench.data / "pupils/test").glob("*.jpg")):
            photos.setdefault(path.name[:4], {})[path.name[5]] = path
        pairs = [list(views.values()) for views in photos.values() if len(views) > 1]
        return [(first, others[n % len(others)]) for n, (first, *others) in enumerate(self.bench.some(pairs))]

    def _takes(self, _):
        return True


class TuningCast(Cast):
    """People whom the encoder's recipe holds out of its training sets. lfw, london: those sets' folders."""

    _footage, _labels = "footage/tune", "fairface_label_train.csv"

    def __init__(self, bench, lfw, london):
        super().__init__(bench)
        people = [folder for folder in sorted((lfw / "data").iterdir()) if _is_held_out(folder.name, 5)]
        self.portraits = [min(folder.iterdir()) for folder in people[:300]]
        fronts = sorted((london / "neutral_front").glob("*.jpg"))
        self.sitters = [
            (front, next((london / "neutral_left_3quarter").glob(f"{front.name[:3]}_*.jpg")))
            for front in fronts
            if _is_held_out(front.name[:3], 5)
        ]

    def _takes(self, path):
        return _is_held_out(path.stem, 10)


def still(path):
    """A photo as a grey frame. It keeps its proportions, and its middle."""
    grey = cv2.cvtColor(read_rgb(path), cv2.COLOR_RGB2GRAY)
    scale = max(STILL[0] / grey.shape[1], STILL[1] / grey.shape[0])
    scaled = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.getRectSubPix(scaled, STILL, ((scaled.shape[1] - 1) / 2, (scaled.shape[0] - 1) / 2))


def _is_held_out(name, one_in):
    return crc32(name.encode()) % one_in == 0
