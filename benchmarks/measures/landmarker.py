"""MediaPipe's FaceLandmarker, with blendshapes. It runs in the peers' environment, so imports no facefit.

Its arguments are the path of face_landmarker.task, and a file that holds pickled RGB pictures and their times
in seconds, or None for photos. It replaces those with (n, 51) blendshapes, and the CPU seconds taken.
"""

import pickle
import sys
import time
from pathlib import Path

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision


def main():
    task, file = sys.argv[1], Path(sys.argv[2])
    pictures, times = pickle.loads(file.read_bytes())
    mode = vision.RunningMode.IMAGE if times is None else vision.RunningMode.VIDEO
    options = vision.FaceLandmarkerOptions(BaseOptions(task), mode, output_face_blendshapes=True)
    with vision.FaceLandmarker.create_from_options(options) as tool:
        start, results = time.process_time(), []
        for index, rgb in enumerate(pictures):
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
            results.append(
                tool.detect_for_video(image, round(1000 * times[index])) if times else tool.detect(image)
            )
        seconds = time.process_time() - start
    found = [result.face_blendshapes for result in results]
    scores = [[one.score for one in faces[0][1:]] if faces else [np.nan] * 51 for faces in found]
    file.write_bytes(pickle.dumps((scores, seconds)))


if __name__ == "__main__":
    main()
