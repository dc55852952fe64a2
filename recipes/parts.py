"""What each of the face's networks looks at, and how it is trained. This needs no facefit."""

from typing import NamedTuple

from recipes import networks

# After 300-W's 68 points come the left and right edges, as the picture shows them, of each iris.
N_POINTS = 72
IRISES = [68, 69], [70, 71]
EYES = [*range(36, 42), *IRISES[0]], [45, 44, 43, 42, 47, 46, 71, 70]  # The second mirrors the first.
MOUTH = list(range(48, 68))
NOT_A_FACE = "none"  # The kind of a packed picture that only looks like a face.


class Part(NamedTuple):
    """points: which of a face's it fits. The first `n_placing` of them place its crop.

    side, face: the crop's side, and the face's size in it, in pixels.
    error: of a usual crop's place, in log size, roll and face sizes.
    sizes: how many shape parameters each step moves.
    shares: how much of its training each kind of face supplies.
    gaps: pairs of its own points whose gap is how far something is open.
    blinks, screams, non_faces: the shares of a batch with drawn-down lids, a dropped jaw, and no face.
    """

    name: str
    widths: networks.Widths
    points: list[int]
    n_placing: int
    side: int
    face: float
    error: tuple[float, float, float]
    sizes: tuple[int, ...]
    shares: dict[str, float]
    gaps: tuple[tuple[int, int], ...]
    blinks: float = 0.0
    screams: float = 0.0
    non_faces: float = 0.0

    @property
    def whole(self) -> bool:
        return self.n_placing == 68


FACE = Part(
    name="face",
    widths=networks.FACE,
    points=list(range(68)),
    n_placing=68,
    side=128,
    face=82.0,
    error=(0.15, 0.3, 0.09),
    sizes=(20, 44, 80),
    shares={"300w": 0.22, "fairface": 0.17, "mtfl": 0.14, "turned": 0.11, "wider": 0.08, "merl": 0.1}
    | {"aflw": 0.09, "london": 0.03, "shut": 0.03, "footage": 0.03},
    gaps=((37, 41), (38, 40), (43, 47), (44, 46), (61, 67), (62, 66), (63, 65)),
    blinks=0.015,
    screams=0.04,
    non_faces=0.11,
)
EYE = Part(
    name="eye",
    widths=networks.REGION,
    points=EYES[0],
    n_placing=6,
    side=48,
    face=168.0,
    error=(0.12, 0.2, 0.026),
    sizes=(16,),
    shares={"300w": 0.5, "fairface": 0.2, "mtfl": 0.05, "shut": 0.06, "footage": 0.06, "london": 0.04}
    | {"merl": 0.04, "aflw": 0.04, "ck": 0.01},
    gaps=((1, 5), (2, 4)),
    blinks=0.025,
)
LIPS = Part(
    name="mouth",
    widths=networks.REGION,
    points=MOUTH,
    n_placing=20,
    side=64,
    face=106.0,
    error=(0.12, 0.2, 0.034),
    sizes=(32,),
    shares={"300w": 0.55, "fairface": 0.18, "mtfl": 0.09, "footage": 0.05, "merl": 0.05, "aflw": 0.04}
    | {"london": 0.02, "ck": 0.02},
    gaps=((13, 19), (14, 18), (15, 17)),
    screams=0.03,
)
PARTS = {part.name: part for part in (FACE, EYE, LIPS)}
