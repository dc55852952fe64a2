"""Videos in which photos follow one another, and so it is known who is who."""

from typing import NamedTuple

from benchmarks.identity.cast import still
from benchmarks.identity.footage import as_frames, tracked

RATE, N_FRAMES = 25, 5  # A photo that stays for longer shows the tracker nothing new.


class Slide(NamedTuple):
    """What was reported for one photo. person_ids, face_ids: of all of its faces."""

    person_ids: set[int]
    face_ids: set[int]
    shot: int


def show(photos):
    """A `Slide` for each photo."""
    results = tracked(as_frames((grey for path in photos for grey in N_FRAMES * [still(path)]), RATE))
    slides = []
    for start in range(0, len(results), N_FRAMES):
        frames = results[start : start + N_FRAMES]
        faces = [face for frame in frames for face in frame.faces]
        slides.append(Slide({face.person_id for face in faces}, {face.id for face in faces}, frames[-1].shot))
    return slides


def mistaken(strangers):
    """For each slide with a face, but the first: whether it has an earlier one's person id, and face id."""
    people, faces, outcomes = set(), set(), []
    for slide in strangers:
        if slide.person_ids and people:
            outcomes.append((bool(slide.person_ids & people), bool(slide.face_ids & faces)))
        people |= slide.person_ids
        faces |= slide.face_ids
    return outcomes


def seen_again(sitters):
    """All are shown, and then all again. For each: whether they get their own id back, or somebody else's."""
    slides = show([pair[view] for view in (0, 1) for pair in sitters])
    firsts, seconds = slides[: len(sitters)], slides[len(sitters) :]
    everybody = set().union(*(slide.person_ids for slide in firsts))
    return [
        (bool(second.person_ids & first.person_ids), bool(second.person_ids & (everybody - first.person_ids)))
        for first, second in zip(firsts, seconds, strict=True)
    ]
