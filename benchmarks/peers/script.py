"""What a MediaPipe user would write for the job of `facefit align` and `facefit track`.

python script.py align|track|decode INPUT [OUT.csv]
"""

import sys
from pathlib import Path


def frames(path):
    import av

    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        yield from container.decode(video=0)


def write_landmarks(pictures, out, static):
    """Only 68 of the mesh's points are written, so that the table costs no more than facefit's."""
    import mediapipe

    with (
        mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=static, refine_landmarks=True) as mesh,
        Path(out).open("w") as table,
    ):
        for number, rgb in enumerate(pictures, 1):
            height, width = rgb.shape[:2]
            for face in mesh.process(rgb).multi_face_landmarks or ():
                cells = (f"{point.x * width:.2f},{point.y * height:.2f}" for point in face.landmark[:68])
                print(number, ",".join(cells), sep=",", file=table)


if __name__ == "__main__":
    job, source, *out = sys.argv[1:]
    if job == "align":
        import cv2

        write_landmarks([cv2.cvtColor(cv2.imread(source), cv2.COLOR_BGR2RGB)], *out, static=True)
    elif job == "track":
        write_landmarks((frame.to_ndarray(format="rgb24") for frame in frames(source)), *out, static=False)
    else:
        for _ in frames(source):
            pass
