"""How good the optional measures are. The sections that compare with MediaPipe need --python and --task.

python -m benchmarks.measures DATA [SECTION ...] [--model FILE] [--python FILE --task FILE --fairface FOLDER]
"""

import argparse
from pathlib import Path

from benchmarks.measures import depth, expression, gaze

SECTIONS = ("depth", "gaze", "units", "blendshapes", "noise", "time")
_N_PHOTOS = 1500


def tables(options):
    """The title and figures of each table that is asked for."""
    data, model, sections = options.data, options.model, options.sections or SECTIONS
    if "depth" in sections:
        errors, found = depth.shape_errors(data, model, options.split.replace("tune", "train"))
        yield f"3-D shape: median error, on the {found:.1%} of faces that are found", errors
        clips = sorted((data / "footage" / options.split).iterdir())
        yield "3-D points in video: standard deviation, in percent", depth.steadiness(clips, model)
    if "gaze" in sections:
        yield "Gaze: median angle, in degrees", gaze.gaze_errors(data, model)
    if "units" in sections:
        yield "Action units on calm faces", expression.calm_units(data, model)
    if not (options.python and options.task):
        return
    landmarker = expression.Landmarker(options.python, options.task)
    if "blendshapes" in sections and options.fairface:
        photos = sorted((options.fairface / "fair_face/val").glob("*.jpg"))[:_N_PHOTOS]
        yield "Blendshapes: correlation with MediaPipe's", expression.agreement(photos, landmarker, model)
    if "noise" in sections:
        clips = sorted(data.glob("moving/*still*/vid.*"))
        yield "Blendshapes: change between frames, in thousandths", expression.noise(clips, landmarker, model)
    if "time" in sections:
        clip = data / "clips/talking_face.webm"
        yield "A tracked frame, in milliseconds", expression.frame_time(clip, landmarker, model)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)}")
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", choices=("tune", "test"), default="test", help="for depth")
    parser.add_argument("--python", type=Path, help="an interpreter that has mediapipe 0.10.21")
    parser.add_argument("--task", type=Path, help="face_landmarker.task")
    parser.add_argument("--fairface", type=Path, help="FairFace's folder")
    for title, figures in tables(parser.parse_args()):
        rows = (f"| {name} | {value:.3f} |" for name, value in figures.items())
        print(f"| {title} | |\n|---|---|", *rows, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
