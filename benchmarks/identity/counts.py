"""Whether a clip gets as many person ids as it shows people."""

import tempfile
from pathlib import Path

import av

import facefit
from facefit.io.video.reader import read_frames

# The clips of `footage` in which two faces show, at least in profile. The others show one. Model-labelled.
TWO_PEOPLE = {"makeup_06", "makeup_13", "makeup_18", "makeup_21", "makeup_35", "talk_19"}


def n_people(clip):
    return 2 if clip.name in TWO_PEOPLE else 1


def n_person_ids(all_faces):
    return len({person_id for faces in all_faces for person_id in faces.person_ids})


def through_track(path):
    return n_person_ids(frame.faces for frame in facefit.track(path))


def through_update(path, in_colour):
    tracker = facefit.Tracker()
    frames = read_frames(path)
    return n_person_ids(tracker.update(f.rgb() if in_colour else f.picture.pixels, f.time) for f in frames)


def by_every_route(path):
    """By a name for the way in which the frames reach the tracker: the number of person ids."""
    with tempfile.TemporaryDirectory() as folder:
        copy = _reencoded(path, Path(folder, "copy.mp4"))
        return {
            "`track`": through_track(path),
            "`update`, luma": through_update(path, in_colour=False),
            "`update`, RGB": through_update(path, in_colour=True),
            "A copy: `track`": through_track(copy),
            "A copy: `update`, RGB": through_update(copy, in_colour=True),
        }


def _reencoded(path, copy):
    with av.open(str(path)) as source, av.open(str(copy), "w") as container:
        original = source.streams.video[0]
        stream = container.add_stream("libx264", original.average_rate, options={"preset": "veryfast"})
        stream.width, stream.height, stream.thread_count = original.width, original.height, 1
        for frame in source.decode(original):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"), "rgb24"))
            )
        container.mux(stream.encode())
    return copy
