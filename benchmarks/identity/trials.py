"""Short videos cut together from real clips, in which it is known who is who."""

from itertools import islice

import cv2
import numpy as np

from benchmarks.identity.footage import are_strangers, as_frames, tracked

RATE, SIDE, FACE = 25, 160, 80
BEFORE, AFTER, COVERED, SHOT = 20, 8, 13, 15  # In frames.
# How many frames a change takes: from, and up to.
CHANGES = {
    "tile": (0, 0),
    "dissolve": (8, 25),
    "wipe": (8, 25),
    "gap": (5, 40),
}
CHANGES |= {f"{kind}, in one room": CHANGES[kind] for kind in ("gap", "dissolve")}
# Beside each tile is a panel that never changes, so that no cut gives the change away.
PANEL = cv2.resize(np.random.default_rng(0).integers(0, 256, (10, 10), np.uint8), (SIDE, SIDE))
# Where a tile shows a head and its shoulders.
BUST = cv2.ellipse(
    np.pad(np.ones((35, 120), np.uint8), ((125, 0), (20, 20))), (80, 64), (54, 72), 0, 0, 360, 1, -1
)


def stranger(kind, clips, rng):
    """One person gives way to another, of the same size and in the same place.

    Returns the frames, and the index of the first that shows the stranger alone.
    """
    n = int(rng.integers(CHANGES[kind][0], CHANGES[kind][1] + 1))
    (one, i), (other, j) = pick(clips, rng, (BEFORE, n), (n, AFTER))
    old = one.tile(i, range(i - BEFORE + 1, i + n + 1), SIDE, FACE)
    new = other.tile(j, range(j - n, j + AFTER), SIDE, FACE)
    if kind.endswith("one room"):
        new = [np.where(BUST, tile, old[BEFORE - 1]) for tile in new]
    between = [_mix(kind, old[BEFORE + k], new[k], (k + 1) / (n + 1)) for k in range(n)]
    return _beside_panel(old[:BEFORE] + between + new[n:]), BEFORE + n


def covered(clips, rng):
    """One person, whose whole face is hidden by a mottled disc for half a second."""
    ((clip, i),) = pick(clips, rng, (BEFORE, COVERED + AFTER))
    tiles = clip.tile(i, range(i - BEFORE + 1, i + COVERED + AFTER + 1), SIDE, FACE)
    disc = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (SIDE // 2,) * 2, round(0.8 * FACE), 1, -1)
    mottle = cv2.resize(rng.integers(0, 256, (6, 6), np.uint8), (SIDE, SIDE))
    tiles[BEFORE:-AFTER] = [np.where(disc, mottle, tile) for tile in tiles[BEFORE:-AFTER]]
    return _beside_panel(tiles), BEFORE + COVERED


def alternating(clips, rng):
    """Three people cut A-B-C-A-B-C, in whole frames. Each comes back from a time at least 2 s later."""
    picks = pick(clips, rng, *[(0, 2 * RATE + 2 * SHOT)] * 3)
    later = [(clip, rng.integers(n + SHOT + 2 * RATE, len(clip.greys) - SHOT + 1)) for clip, n in picks]
    greys = [grey for clip, n in picks + later for grey in clip.greys[n : n + SHOT]]
    return [cv2.resize(grey, (288, 240), interpolation=cv2.INTER_AREA) for grey in greys]


def kept_ids(make, clips, count):
    """(count, 2): whether a face id, and a person id, from before the change is seen after it.

    A trial counts only if a face is followed on both sides of the change.
    """

    def outcomes(rng):
        while True:
            greys, first = make(clips, rng)
            results = [frame.faces for frame in tracked(as_frames(greys, RATE))]
            old, new = _middle_ids(results[:BEFORE]), _middle_ids(results[first:])
            if len(old) and len(new):
                yield [np.isin(old[:, column], new[:, column]).any() for column in (0, 1)]

    return np.array(list(islice(outcomes(np.random.default_rng(0)), count)))


def links(clips, count, causal=False):
    """(count, 3): whether all is right; whether two people share an id; whether the five cuts are found.

    All is right if each person has one person id of their own, in every frame of both their shots that has
    a face. A trial counts only if each shot has a face, and no frame has two.
    """

    def outcomes(rng):
        while True:
            results = tracked(as_frames(alternating(clips, rng), RATE), causal)
            shots = [results[n : n + SHOT] for n in range(0, len(results), SHOT)]
            seen = [{face.person_id for frame in shot for face in frame.faces} for shot in shots]
            if all(seen) and all(len(frame.faces) < 2 for frame in results):
                people = [seen[n] | seen[n + 3] for n in range(3)]
                merged = len(set().union(*people)) < sum(map(len, people))
                cuts = [frame.shot for frame in results] == [n // SHOT for n in range(len(results))]
                yield sum(map(len, people)) == 3 and not merged, merged, cuts

    return np.array(list(islice(outcomes(np.random.default_rng(0)), count)))


def pick(clips, rng, *margins):
    """For each of `margins`, a clip of another person, and a frame with that many before and after it."""
    while True:
        chosen = [clips[n] for n in rng.choice(len(clips), len(margins), replace=False)]
        choices = [clip.lone_faces(*margin) for clip, margin in zip(chosen, margins, strict=True)]
        if are_strangers(chosen) and all(choices):
            return [(clip, int(rng.choice(frames))) for clip, frames in zip(chosen, choices, strict=True)]


def _mix(kind, old, new, share):
    if kind.startswith("dissolve"):
        return cv2.addWeighted(old, 1 - share, new, share, 0)
    if kind == "wipe":
        return np.where(np.arange(SIDE) < share * SIDE, new, old)
    return np.full_like(old, old.mean())


def _beside_panel(tiles):
    return [np.hstack([tile, PANEL]) for tile in tiles]


def _middle_ids(results):
    """(n, 2): the face id and person id of each face that covers the tile's middle."""
    faces = (face for faces in results for face in faces)
    return np.array([(f.id, f.person_id) for f in faces if max(f.box[:2]) < SIDE / 2 < min(f.box[2:])])
