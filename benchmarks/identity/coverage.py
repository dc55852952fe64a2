"""Whether `track` reports the faces that `align` finds, and how whole its tracks are."""

from typing import NamedTuple

import numpy as np

from benchmarks.identity.footage import SURE, tracked

# A face is in place if its points lie this near to `align`'s on average, in sizes of its box.
IN_PLACE = 0.1


class Coverage(NamedTuple):
    """sure: the faces that `align` is sure of. missed: the frame numbers of those that are not in place."""

    sure: int
    missed: list[int]
    face_ids: int
    person_ids: int
    cuts: int

    @classmethod
    def of(cls, clip):
        results = tracked(clip.read())
        faces = [frame.faces for frame in results]
        sure = [(n, face) for n, found in clip.aligned.items() for face in found if face.confidence >= SURE]
        return cls(
            len(sure),
            [n + 1 for n, face in sure if not len(_in_place(face, faces[n]))],
            len({number for here in faces for number in here.ids}),
            len({number for here in faces for number in here.person_ids}),
            results[-1].shot,
        )


def _in_place(face, others):
    """The ids of those of `others` that lie on `face`."""
    distances = np.linalg.norm(others.points - face.points, axis=-1).mean(axis=-1)
    return others.ids[distances < IN_PLACE * np.sqrt(np.prod(face.box[2:] - face.box[:2]))]
