"""Landmarks drawn on a video's own planes, which spares converting whole frames to RGB and back."""

import numpy as np

from facefit.io.video.planes import Placement, Planes, rgb_to_ycc
from facefit.results.faces import Faces, stencils


def draw_on_planes(faces: Faces, planes: Planes, placement: Placement) -> None:
    """As `Faces.draw` with ids, in place."""
    if placement != Placement():
        corner = np.array([placement.left, placement.top])
        faces = faces.scaled(placement.scale, -corner / placement.scale)
    luma, blue, red = planes.split()
    for stencil in stencils(faces, planes.size, ids=True):
        y, cb, cr = rgb_to_ycc(planes.colour_space) @ (*stencil.colour, 1)
        stencil.paint(luma, y)
        half = stencil.halved()
        half.paint(blue, cb)
        half.paint(red, cr)
