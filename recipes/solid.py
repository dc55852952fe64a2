"""AFLW2000's heads, which have depth, in the terms of 300-W's flat labels."""

import numpy as np
from scipy.spatial.transform import Rotation

from facefit.arrays import Floats, Points, to_points
from facefit.geometry.scheme import IBUG_68

MIRROR = list(IBUG_68.mirror)
# The root mean square distance of a head's points from their centre that puts its eye corners 90 mm apart.
_MILLIMETRES = 63.9


def placement(solid: Floats, angles: Floats) -> Points:
    """(4,): the images of a millimetre along the head's x, y and z, and of its centre.

    solid: (68, 3), in pixels. angles: pitch, yaw and roll.
    """
    rotation, centre = Rotation.from_euler("XYZ", angles).as_matrix(), solid.mean(axis=0)
    scale = np.sqrt(np.square(solid - centre).sum(axis=1).mean()) / _MILLIMETRES
    return np.append(scale * (rotation[0] + 1j * rotation[1]), to_points(centre[:2]))


def relative(place: Points, turn: Points | complex, shift: Points | complex) -> Points:
    """(..., 4) in the coordinates of the frame with that `turn` and `shift`."""
    return (place - shift * np.array([0, 0, 0, 1])) / turn


def mirrored_placement(place: Points) -> Points:
    """(..., 4) in face coordinates, as seen in a mirror."""
    return place.conj() * np.array([1, -1, -1, -1], np.float32)


def turn_of(place: Points) -> Floats:
    """(..., 4) -> (...): the head's turn in degrees, positive if its right side is the far one."""
    x, y, z = np.moveaxis(place[..., :3], -1, 0)
    across = 1j / y
    return np.degrees(np.arctan2((z * across).real, (x * across).real))


def in_head_axes(solid: Floats, angles: Floats) -> Floats:
    """(68, 3) in pixels -> in millimetres along the head's own axes."""
    head = (solid - solid.mean(axis=0)) @ Rotation.from_euler("XYZ", angles).as_matrix()
    return head * _MILLIMETRES / np.sqrt(np.square(head).sum(axis=1).mean())


def convention_offsets(heads: Floats, places: Points, fits: Points) -> Floats:
    """(68, 3): where a model of 300-W's points puts each one, from where AFLW2000 does, in millimetres.

    heads: (n, 68, 3). places: (n, 4). fits: (n, 68), in pixels.
    """
    axes, turns = places[:, :3], turn_of(places)
    scales = np.linalg.norm(axes, axis=1, keepdims=True)
    gaps, offsets = (fits - places[:, 3:] - (heads * axes[:, None]).sum(axis=2)) / scales, []
    for point in range(68):
        away = -turns * np.sign(heads[:, point, 0].mean())
        used = (np.abs(turns) < 45) & (away < (3 if point < 17 and point != 8 else 30))
        design, gap = (axes / scales)[used], gaps[used, point]
        offsets.append(np.linalg.lstsq(np.r_[design.real, design.imag], np.r_[gap.real, gap.imag])[0])
    return (offsets + np.array(offsets)[MIRROR] * (-1, 1, 1)) / 2


def project(heads: Floats, places: Points) -> Points:
    """(n, 68, 3) and (n, 4) -> (n, 68), with the jaw line on the visible edge of the face, as in 300-W.

    Each jaw point slides along the cheek towards the middle of the face, to where it is furthest out.
    """
    arc = np.linspace(0, 1.2, 25)[:, None, None]
    (x, y, z), axes = np.moveaxis(heads[:, :17], -1, 0), places[:, :3]
    front = np.minimum(heads[:, [39, 42, 48, 54, 8], 2].mean(axis=1, keepdims=True), z)
    x, z = x * np.cos(arc) ** 0.8, z + (front - z) * np.sin(arc) ** 0.8
    cheeks = x * axes[:, :1] + y * axes[:, 1:2] + z * axes[:, 2:]
    outwards = (cheeks * (1j / axes[:, 1:2])).real * np.sign(np.arange(17) - 8)
    points = (heads * axes[:, None]).sum(axis=2)
    points[:, :17] = np.take_along_axis(cheeks, outwards.argmax(axis=0)[None], 0)[0]
    return points + places[:, 3:]


def unhidden(mean_head: Floats, turns: Floats) -> Floats:
    """(n, 68): the chance that the head itself does not hide each point, given its turn in degrees."""
    sideways = mean_head[:, 0]
    limits = np.where(np.abs(sideways) < 3, 120, 90 - 0.7 * np.abs(sideways))
    limits[36:48] = limits[36:48].clip(max=66)  # The bridge of the nose is in the way.
    return 1 / (1 + np.exp((-turns[:, None] * np.sign(sideways) - limits) / 3))
