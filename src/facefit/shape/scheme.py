"""What a model's points mean."""

from dataclasses import dataclass, field

from facefit.errors import FacefitError

Indices = tuple[int, ...]


@dataclass(frozen=True)
class Scheme:
    """A set of landmarks.

    mirror: for each point, the one that it becomes in a mirror; empty if the scheme is not symmetric.
    regions: named groups of points. Left and right are the person's own.
    lines: chains of points that a drawing joins; a closed one ends with its first point.
    """

    name: str
    n_points: int
    mirror: Indices = ()
    regions: dict[str, Indices] = field(default_factory=dict)
    lines: tuple[Indices, ...] = ()

    def __post_init__(self) -> None:
        groups = (self.mirror, *self.regions.values(), *self.lines)
        if not all(isinstance(i, int) and 0 <= i < self.n_points for group in groups for i in group):
            raise FacefitError(f"the scheme names a point outside 0 to {self.n_points - 1}")


def _run(first: int, last: int) -> Indices:
    return tuple(range(first, last + 1) if first <= last else range(first, last - 1, -1))


def _loop(first: int, last: int) -> Indices:
    return (*_run(first, last), first)


IBUG_68 = Scheme(
    name="ibug68",
    n_points=68,
    mirror=(
        *(*_run(16, 0), *_run(26, 17), *_run(27, 30), *_run(35, 31)),
        *(*_run(45, 42), 47, 46, *_run(39, 36), 41, 40),
        *(*_run(54, 48), *_run(59, 55), *_run(64, 60), *_run(67, 65)),
    ),
    regions={
        "jaw": _run(0, 16),
        "right_brow": _run(17, 21),
        "left_brow": _run(22, 26),
        "nose": _run(27, 35),
        "right_eye": _run(36, 41),
        "left_eye": _run(42, 47),
        "mouth": _run(48, 67),
        "outer_lips": _run(48, 59),
        "inner_lips": _run(60, 67),
    },
    lines=(
        *(_run(0, 16), _run(17, 21), _run(22, 26), _run(27, 30), _run(31, 35)),
        *(_loop(36, 41), _loop(42, 47), _loop(48, 59), _loop(60, 67)),
    ),
)
