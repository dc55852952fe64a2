"""Each person's own model: PIEFA's personalised subspace (its section 3.5), made of their pixels."""

import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.following.decomposition import ERROR_FLOOR
from facefit.tracking.following.parts import N_PARTS, REACH
from facefit.tracking.following.patches import AREA, PATCH, Crops
from facefit.tracking.following.project_out import Subspaces

N_KEYS = 6  # The frames that are kept of a person.
MEMORY = 3.7  # In this many seconds, the weight of what was learned fades to 1 / e.
GATE = 0.75  # A frame is learned if it has this share of the trust that the earlier ones had.
RECOGNISED = 0.2  # If the model explains no more of the patches, the face may be somebody else's.
N_AVERAGED = 6  # The usual errors are a mean over about this many clear frames.
HABITUATION = 0.03  # The weight that any other frame has in them.

# A blur is a mix of shifted copies. These lie on two hexagons, half a patch and a quarter away; the second
# six mirror the first. In half patches.
_SHIFTS = (np.resize([0.5, 1], 12) * np.exp(1j * np.pi / 6 * np.arange(12))).astype(np.complex64)
_N_BLURS = len(_SHIFTS) // 2
_SQUARED_SHIFTS = np.abs(_SHIFTS[:_N_BLURS]) ** 2


class Appearances(NamedTuple):
    """n people.

    subspaces: the patches of each key frame, and then the ways in which blur changes their mean.
    key_weights: (n, N_KEYS), the trust in each key frame, faded by its age.
    quality, sharpness: (n,), the mean trust in the frames that were learned, and their mean sharpness.
    learned_at: (n,), the time of the last of those.
    usual_errors: (n, n_parts), in `n_matches`, (n,), clear frames.
    """

    subspaces: Subspaces
    key_weights: Floats
    quality: Floats
    sharpness: Floats
    learned_at: Floats
    usual_errors: Floats
    n_matches: Floats

    @classmethod
    def unknown(cls, n: int, time: float) -> Appearances:
        return cls(
            Subspaces.of(np.zeros((n, N_PARTS, N_KEYS + _N_BLURS, AREA), np.float32)),
            np.zeros((n, N_KEYS)),
            np.zeros(n),
            np.zeros(n),
            np.full(n, time),
            np.full((n, N_PARTS), ERROR_FLOOR, np.float32),
            np.zeros(n),
        )

    def passes_gate(self, row: int, trust: float, time: float) -> bool:
        """The gate against drift (Eq. 12). It opens with time, so a lasting change is learned."""
        return trust > GATE * self.quality[row] * self._fading(row, time)

    def expect(self, row: int, errors: Floats) -> None:
        """Take a clear frame's errors, (n_parts,), into the usual ones."""
        self.n_matches[row] += 1
        self.usual_errors[row] += (errors - self.usual_errors[row]) / min(self.n_matches[row], N_AVERAGED)

    def get_used_to(self, row: int, errors: Floats) -> None:
        """Let the usual errors creep towards a spoiled frame's, so that what lasts is no surprise."""
        self.usual_errors[row] *= (errors / self.usual_errors[row]) ** HABITUATION

    def learn(self, row: int, crops: Crops, sites: Points, trust: float, time: float) -> None:
        """Make a key of the patches at `sites`, in place of the lightest (in the role of Eqs. 10 and 11)."""
        weights = self.key_weights[row]
        weights *= self._fading(row, time)
        key = weights.argmin()
        weights[key] = trust
        rate = trust / sum(weights.tolist())
        self.quality[row] += rate * (trust - self.quality[row])
        self.learned_at[row] = time

        vectors = self.subspaces.vectors[row]
        patches = crops.patches(row, sites)
        vectors[:, key] = patches
        self.sharpness[row] += rate * (_sharpness(patches) - self.sharpness[row])
        blurs = vectors[:, N_KEYS:]
        blurs += rate * (_blur_changes(crops, row, sites, patches) - blurs)
        self.subspaces.grams[row] = Subspaces.of(vectors).grams

    def blur(self, row: int, codes: Floats, patches: Floats) -> float:
        """The variance of the blur that a frame's codes amount to, in squared half patches."""
        # Keys that explain little of the frame say little of its blur.
        gain = max(sum(codes[:N_KEYS].tolist()), 1)
        variance = float(codes[N_KEYS:].dot(_SQUARED_SHIFTS)) / gain
        # A look that is merely new is best matched by a blurred one too, but it is no less sharp.
        softness = 1 - _sharpness(patches) / self.sharpness.item(row)
        return max(min(variance, softness), 0.0)

    def _fading(self, row: int, time: float) -> float:
        return math.exp((self.learned_at[row] - time) / MEMORY)


def last_frames(crops: Crops, sites: Points) -> Subspaces:
    """Subspaces of one look each, that of this frame. Fitting them to the next frame is optical flow."""
    patches = [crops.patches(row, own) for row, own in enumerate(sites)]
    return Subspaces.of(np.array(patches)[:, :, None])


def _blur_changes(crops: Crops, row: int, sites: Points, patches: Floats) -> Floats:
    """(n_parts, n_blurs, AREA): what a blur along each shift adds to the patches."""
    places = sites[:, None] + _SHIFTS * REACH
    copies = crops.patches(row, places.ravel()).reshape(len(sites), 2, _N_BLURS, AREA)
    return (copies[:, 0] + copies[:, 1]) / 2 - patches[:, None]


def _sharpness(patches: Floats) -> float:
    """The energy of the gradients, as a share of the patches' own."""
    grids = patches.reshape(-1, PATCH, PATCH)
    down = grids[:, 1:] - grids[:, :-1]
    across = grids[..., 1:] - grids[..., :-1]
    return float(np.vdot(down, down) + np.vdot(across, across) + 1) / float(np.vdot(patches, patches) + 1)
