"""What the cascade's last fit of each face leaves behind, for the frames in which it is skipped."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.cascade.confidence import FOUND
from facefit.cascade.fits import Fits
from facefit.tracking.following.appearance import RECOGNISED
from facefit.tracking.following.parts import Parts
from facefit.tracking.following.project_out import Matches
from facefit.tracking.following.trust import Trust, assess, covering, revise_visibility, standing_out

VOUCHING = 3.5  # In seconds: how fast the model's word fades for a face that the cascade denies.


class LastFits(NamedTuple):
    """cascade_confidence, share_visible: (n,), by the cascade alone.

    confidence, visibility: as they are reported.
    fitted_at, found_at: (n,), when the cascade last ran, and when it last found the face.
    """

    cascade_confidence: Floats
    share_visible: Floats
    confidence: Floats
    visibility: Floats
    trust: Trust
    fitted_at: Floats
    found_at: Floats

    @classmethod
    def alone(cls, fits: Fits, cover: Floats, contrasts: Floats, time: float, parts: Parts) -> LastFits:
        """With no model of the person to ask. cover: (n, n_points). contrasts: (n,), of the faces' crops."""
        trust = assess(fits.confidence, cover, 0.0, contrasts, parts)
        now = np.full(len(contrasts), time)
        return cls(
            fits.confidence.copy(),
            fits.visibility.mean(axis=1),
            fits.confidence.copy(),
            fits.visibility.copy(),
            trust,
            now,
            now.copy(),
        )

    @classmethod
    def with_model(
        cls,
        fits: Fits,
        matches: Matches,
        usual_errors: Floats,
        blurs: Floats,
        contrasts: Floats,
        found_at: Floats,
        time: float,
        parts: Parts,
    ) -> LastFits:
        """The person's model measures blur, confirms covers, and vouches for a face that it recognises."""
        errors = standing_out(matches.errors / usual_errors, parts)
        cover = covering(fits.visibility, errors)
        trust = assess(fits.confidence, cover, blurs, contrasts, parts)
        visibility = revise_visibility(fits.visibility, errors)

        found = fits.confidence >= FOUND
        found_at = np.where(found, time, found_at)
        recognition = matches.explained * np.exp((found_at - time) / VOUCHING)
        vouched = FOUND * (1 + recognition - RECOGNISED)
        confidence = np.where(found, fits.confidence, np.maximum(fits.confidence, vouched))
        return cls(
            fits.confidence,
            fits.visibility.mean(axis=1),
            confidence,
            visibility,
            trust,
            np.full(len(found), time),
            found_at,
        )
