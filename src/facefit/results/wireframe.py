"""The dense mesh, drawn as the sides of its triangles."""

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Floats, to_points
from facefit.geometry.mesh import mesh_model, run_anticlockwise
from facefit.results.drawing import SHIFT, Colour, Stencil

# The lines of a small mesh are fainter, as they would otherwise hide the face. Its sizes are in pixels.
_SIZES, _COVERS = (40, 400), (35, 140)
_SIZE_PER_WIDTH = 700  # Lines are a pixel wide for each this many pixels of the mesh's size.


def mesh_stencils(size: tuple[int, int], mesh: Floats, colour: Colour) -> list[Stencil]:
    """The triangles of `mesh`, (478, 3), that face the camera, in a picture of this width and height."""
    if not np.abs(mesh).max() <= limits.MAX_COORDINATE:
        return []
    places, triangles = to_points(mesh[:, :2]), mesh_model().triangles
    mesh_size = float(np.ptp(mesh[:, :2], axis=0).max())
    width = max(round(mesh_size / _SIZE_PER_WIDTH), 1)
    stencil = Stencil.around(places, width, size, colour)
    if not stencil.cover.size:
        return []
    corners = stencil.locate(places)[triangles[run_anticlockwise(places, triangles)]]
    cover = float(np.interp(mesh_size, _SIZES, _COVERS))
    cv2.polylines(stencil.cover, list(corners), True, cover, width, cv2.LINE_AA, SHIFT)
    return [stencil]
