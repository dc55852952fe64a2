from dataclasses import replace

import numpy as np

import facefit
from facefit.live.messages import describe_unadapted


def test_the_other_view_shows_only_ids_that_are_saved(pair):
    faces = facefit.align(pair)
    default = replace(faces[[1]], ids=np.array([7]), person_ids=np.array([3]))

    def ids(unadapted, default):
        return [(face["id"], face["person"]) for face in describe_unadapted(unadapted, default)]

    assert ids(faces, default) == [(None, None), (7, 3)]
    assert ids(faces, default[:0]) == [(None, None)] * 2
    assert ids(faces[:0], default) == []
