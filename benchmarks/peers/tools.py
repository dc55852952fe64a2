"""Each tool behind one interface, served over a pipe. It runs in either environment, so imports are late.

`find` and `fit` are just what a user would call. `unpack` turns their result into arrays, and is not timed.
"""

import os
import pickle
import sys
import time
from types import SimpleNamespace

import cv2
import numpy as np


class Tool:
    """With `video=True`, a tool that can track takes each picture for the next frame."""

    def reset(self):
        """Begin a new video."""

    def open(self, path):
        return self.find(read_photo(path))

    def faces(self, rgb, *time):
        """`points`, (n_faces, n_points, 2 or 3), with the top-left pixel's centre at (0, 0), and the rest."""
        return SimpleNamespace(**self.unpack(self.find(rgb, *time), rgb))

    def seconds(self, method, calls, size=None):
        """The time that `method` takes, over the arguments of all `calls`.

        size: each picture is enlarged to this just before its turn, as a decoder would give it.
        """
        run, total = getattr(self, method), 0.0
        for picture, *rest in calls:
            given = within(picture, size) if size else picture
            start = time.perf_counter()
            run(given, *rest)
            total += time.perf_counter() - start
        return total


class FaceMesh(Tool):
    """n_points: how many of the mesh's to unpack."""

    def __init__(self, video=False, max_faces=1, irises=True, n_points=478):
        from mediapipe.python.solutions import face_mesh

        self._mesh, self._n_points = face_mesh.FaceMesh(not video, max_faces, irises), n_points

    def reset(self):
        self._mesh.reset()
        self.find(np.zeros((64, 64, 3), np.uint8))  # The graph loads its models on first use.

    def find(self, rgb, time=None):
        return self._mesh.process(rgb)

    def unpack(self, result, rgb):
        meshes = [face.landmark for face in result.multi_face_landmarks or ()]
        return {"points": _in_pixels(meshes, self._n_points, rgb)}


class FaceLandmarker(Tool):
    """measure: also give `blendshapes`, (n, 51), and the head's `matrices`, (n, 4, 4)."""

    def __init__(self, model, video=False, max_faces=1, measure=False, n_points=478):
        import mediapipe
        from mediapipe.tasks.python import BaseOptions, vision

        options = vision.FaceLandmarkerOptions(
            BaseOptions(model),
            vision.RunningMode.VIDEO if video else vision.RunningMode.IMAGE,
            max_faces,
            output_face_blendshapes=measure,
            output_facial_transformation_matrixes=measure,
        )
        self._create = lambda: vision.FaceLandmarker.create_from_options(options)
        self._image = lambda rgb: mediapipe.Image(mediapipe.ImageFormat.SRGB, np.ascontiguousarray(rgb))
        self._landmarker, self._stamp, self._video, self._n_points = self._create(), 0, video, n_points

    def reset(self):
        self._landmarker.close()
        self._landmarker, self._stamp = self._create(), 0
        self.find(np.zeros((64, 64, 3), np.uint8), 0)

    def find(self, rgb, time=None):
        if not self._video:
            return self._landmarker.detect(self._image(rgb))
        self._stamp = self._stamp + 33 if time is None else max(round(1000 * time), self._stamp + 1)
        return self._landmarker.detect_for_video(self._image(rgb), self._stamp)

    def unpack(self, result, rgb):
        scores = [[shape.score for shape in face[1:]] for face in result.face_blendshapes]  # Less `_neutral`.
        return {
            "points": _in_pixels(result.face_landmarks, self._n_points, rgb),
            "blendshapes": np.reshape(scores, (-1, 51)),
            "matrices": np.reshape(result.facial_transformation_matrixes, (-1, 4, 4)),
        }


class Dlib(Tool):
    """The HOG detector and 68-point predictor. With `upsample=1` it finds faces from 40 pixels, not 80."""

    def __init__(self, model, upsample=0, threshold=0.0):
        import dlib

        self._rectangle, self._search = dlib.rectangle, (upsample, threshold)
        self._detector, self._predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(model)

    def find(self, rgb, time=None):
        boxes, scores, _ = self._detector.run(rgb, *self._search)
        return [self._predictor(rgb, box) for box in boxes], scores

    def fit(self, rgb, box):
        return self._predictor(rgb, self._rectangle(*map(round, box)))

    def unpack(self, result, rgb):
        shapes, scores = result
        points = [[(point.x, point.y) for point in shape.parts()] for shape in shapes]
        return {"points": np.reshape(points, (-1, 68, 2)).astype(float), "scores": np.array(scores)}


class YuNet(Tool):
    """It gives `boxes`, and five points: the right eye, the left one, the nose and the mouth's corners."""

    def __init__(self, model, threshold=0.9):
        self._detector = cv2.FaceDetectorYN.create(model, "", (320, 320), threshold)

    def find(self, rgb, time=None):
        self._detector.setInputSize(rgb.shape[1::-1])
        return self._detector.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]

    def unpack(self, result, rgb):
        rows = np.empty((0, 15)) if result is None else result
        boxes = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        return {"points": rows[:, 4:14].reshape(-1, 5, 2), "boxes": boxes, "scores": rows[:, 14]}


class SCRFD(Tool):
    """It gives only `boxes` here. Its file takes a square of one size, into which each picture is fitted."""

    SIDE, STRIDES, N_ANCHORS, SAME_BOX = 640, (8, 16, 32), 2, 0.4

    def __init__(self, model, threshold=0.5):
        self._network, self._threshold = cv2.dnn.readNet(model), threshold

    def find(self, rgb, time=None):
        scale = self.SIDE / max(rgb.shape)
        fitted, square = cv2.resize(rgb, None, fx=scale, fy=scale), np.zeros((self.SIDE, self.SIDE, 3), "u1")
        square[: fitted.shape[0], : fitted.shape[1]] = fitted
        self._network.setInput(cv2.dnn.blobFromImage(square, 1 / 128, mean=(127.5,) * 3))
        outputs, boxes = self._network.forward([f"out{number}" for number in range(6)]), []
        for stride, reaches in zip(self.STRIDES, outputs[3:], strict=True):
            rows, columns = np.divmod(np.arange(reaches.size // 4) // self.N_ANCHORS, self.SIDE // stride)
            before, after = np.hsplit(reaches.reshape(-1, 4), 2)
            boxes.append(
                stride / scale * np.hstack([np.column_stack([columns, rows]) - before, before + after])
            )
        boxes, scores = np.vstack(boxes), np.hstack([level.ravel() for level in outputs[:3]])
        kept = list(cv2.dnn.NMSBoxes(boxes, scores, self._threshold, self.SAME_BOX))
        return boxes[kept], scores[kept]

    def unpack(self, result, rgb):
        boxes, scores = result
        return {"boxes": np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), "scores": scores}


class Pillow(Tool):
    """It only decodes."""

    def open(self, path):
        from PIL import Image

        with Image.open(path) as image:
            image.load()


class GhostOne(Tool):
    """PFLD-GhostOne's 98 points. With no detector, it fits in YuNet's box, and then around its own fit."""

    SIDE, MARGIN = 112, 1.12

    def __init__(self, model, detector):
        self._network, self._detector = cv2.dnn.readNet(model), YuNet(detector, threshold=0.6)

    def find(self, rgb, time=None):
        boxes = self._detector.faces(rgb).boxes
        return [self._around(rgb, self._around(rgb, box.reshape(2, 2))) for box in boxes]

    def unpack(self, result, rgb):
        return {"points": np.reshape(result, (-1, 98, 2))}

    def _around(self, rgb, points):
        """Its points in the square around `points`. It takes BGR pixels from -1 to 1."""
        low, high = points.min(axis=0), points.max(axis=0)
        side = self.MARGIN * (high - low).max()
        corner, step = (low + high - side) / 2, side / self.SIDE
        matrix = np.column_stack([step * np.eye(2), corner + step / 2])
        crop = cv2.warpAffine(rgb, matrix, (self.SIDE,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        self._network.setInput(cv2.dnn.blobFromImage(crop, 1 / 127.5, mean=(127.5,) * 3, swapRB=True))
        return corner + side * self._network.forward().reshape(-1, 2)


class Facefit(Tool):
    """then: a method of `Faces` that each result is asked for, with its picture."""

    def __init__(self, video=False, then=None, **options):
        import facefit

        if video:
            from benchmarks.piefa.runs import record_fits

            tracker, self._fitted = facefit.Tracker(**options), record_fits()
            self._run, self.reset = tracker.update, tracker.reset
        else:
            self._run = self.open = facefit.Aligner(**options)
        self._then = then

    def find(self, rgb):
        faces = self._run(rgb)
        return getattr(faces, self._then)(rgb) if self._then else faces

    def fit(self, rgb, box):
        return self._run(rgb, [box])

    def unpack(self, result, rgb):
        return {"points": result.points}

    def share_fitted(self):
        """Of the faces that were followed since the last call, the share that ran the face's network."""
        share = np.mean(self._fitted)
        self._fitted.clear()
        return share


TOOLS = {kind.__name__.lower(): kind for kind in Tool.__subclasses__()}


def read_photo(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def within(rgb, size=(640, 480)):
    """The picture as large as fits, on black."""
    scale = min(size[0] / rgb.shape[1], size[1] / rgb.shape[0])
    fitted = cv2.resize(rgb, (round(rgb.shape[1] * scale), round(rgb.shape[0] * scale)))
    x, y = size[0] - fitted.shape[1], size[1] - fitted.shape[0]
    return cv2.copyMakeBorder(fitted, y // 2, y - y // 2, x // 2, x - x // 2, cv2.BORDER_CONSTANT)


def _in_pixels(meshes, n_points, rgb):
    height, width = rgb.shape[:2]
    points = [[(point.x, point.y, point.z) for point in mesh[:n_points]] for mesh in meshes]
    return np.reshape(points, (-1, n_points, 3)) * (width, height, width) - (0.5, 0.5, 0)


def serve():
    """The first request names a tool, and the rest call it. Libraries' chatter is kept out of the pipe."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    name, options = pickle.load(requests)
    tool, reply = TOOLS[name.lower()](**options), None
    while True:
        pickle.dump(reply, replies, protocol=4)
        replies.flush()
        if not requests.peek(1):
            return
        method, *arguments = pickle.load(requests)
        reply = getattr(tool, method)(*arguments)


if __name__ == "__main__":
    serve()
