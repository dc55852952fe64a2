"""Each tool behind one interface, served over a pipe. It runs in either environment, so imports are late.

`find`, `follow` and `fit` are just what a user would call; `points` unpacks the result, and is not timed.
"""

import os
import pickle
import sys
import time

import cv2
import numpy as np


class Tool:
    clock = staticmethod(time.perf_counter)

    def landmarks(self, method, pictures):
        """(n_faces, n_points, 2 or 3) for each picture, with the top-left pixel's centre at (0, 0)."""
        return [self.points(getattr(self, method)(rgb), rgb) for rgb in pictures]

    def seconds(self, method, pictures, *columns):
        """The time to call `method` on all the pictures, with an argument from each of `columns`."""
        run, start = getattr(self, method), self.clock()
        for arguments in zip(pictures, *columns, strict=True):
            run(*arguments)
        return self.clock() - start


class MediaPipe(Tool):
    def __init__(self, max_faces=1, refine=True):
        from mediapipe.python.solutions.face_mesh import FaceMesh

        self.n_points = 478 if refine else 468
        self._photos = FaceMesh(static_image_mode=True, max_num_faces=max_faces, refine_landmarks=refine)
        self._video = FaceMesh(max_num_faces=max_faces, refine_landmarks=refine)
        self.find, self.follow = self._photos.process, self._video.process

    def reset(self):
        self._video.reset()
        self._video.process(np.zeros((64, 64, 3), np.uint8))  # The graph loads its models on first use.

    def points(self, result, rgb):
        height, width = rgb.shape[:2]
        meshes = [[(p.x, p.y, p.z) for p in face.landmark] for face in result.multi_face_landmarks or ()]
        return np.reshape(meshes, (-1, self.n_points, 3)) * (width, height, width) - (0.5, 0.5, 0)


class Dlib(Tool):
    def __init__(self, model):
        import dlib

        self._rectangle = dlib.rectangle
        self._detector, self._predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(model)

    def find(self, rgb):
        return [self._predictor(rgb, box) for box in self._detector(rgb, 0)]

    def fit(self, rgb, box):
        return [self._predictor(rgb, self._rectangle(*map(round, box)))]

    def points(self, result, rgb):
        return np.reshape([[(p.x, p.y) for p in shape.parts()] for shape in result], (-1, 68, 2))


class Facefit(Tool):
    def __init__(self, **options):
        import facefit

        self._aligner, self._tracker = facefit.Aligner(**options), facefit.Tracker(**options)
        self.find, self.follow, self.reset = self._aligner, self._tracker.update, self._tracker.reset

    def fit(self, rgb, box):
        return self._aligner(rgb, [box])

    def decode(self, path):
        from PIL import Image

        with Image.open(path) as image:
            image.load()

    def seconds_to_follow_at(self, size, pictures):
        """Each frame is enlarged, and padded to `size`, just before its turn, as a decoder would give it."""
        total = 0.0
        for rgb in pictures:
            scale = size[1] / rgb.shape[0]
            large = cv2.resize(rgb, None, fx=scale, fy=scale)
            side = (size[0] - large.shape[1]) // 2
            total += self.seconds(
                "follow", [cv2.copyMakeBorder(large, 0, 0, side, side, cv2.BORDER_CONSTANT)]
            )
        return total


def serve():
    """The first request names a tool, and the rest call it. Libraries' chatter is kept out of the pipe."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    name, cpu_time, options = pickle.load(requests)
    tool, reply = {kind.__name__: kind for kind in Tool.__subclasses__()}[name](**options), None
    if cpu_time:
        tool.clock = time.process_time
    while True:
        pickle.dump(reply, replies, protocol=4)
        replies.flush()
        if not requests.peek(1):
            return
        method, *arguments = pickle.load(requests)
        reply = getattr(tool, method)(*arguments)


if __name__ == "__main__":
    serve()
