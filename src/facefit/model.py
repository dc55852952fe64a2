"""Everything that facefit has learned about one set of landmarks."""

from dataclasses import dataclass, field
from os import PathLike

from facefit.arrays import expect_shape
from facefit.cascade.confidence import Judge
from facefit.cascade.fitting import Cascade
from facefit.geometry.pose import Head
from facefit.geometry.scheme import Scheme
from facefit.tracking.piefa.prior import Prior


@dataclass(frozen=True, eq=False)
class Model:
    """A trained landmark model. It is read-only, and safe to share between threads.

    info: plain facts about its training, such as the method and the held-out error.
    prior: what PIEFA needs. Without it, faces are tracked by fitting from frame to frame.
    head: the 3-D shape that pose is measured by. Without it, pose is left empty.
    """

    name: str
    scheme: Scheme
    cascade: Cascade
    judge: Judge
    info: dict[str, str | int | float] = field(default_factory=dict)
    prior: Prior | None = None
    head: Head | None = None

    def __post_init__(self) -> None:
        expect_shape("the mean shape", self.cascade.mean, self.scheme.n_points)
        expect_shape("the visibility bias", self.judge.point_bias, self.scheme.n_points)
        if self.head is not None:
            expect_shape("the head", self.head.points, self.scheme.n_points, 3)
        if self.prior is not None:
            n_features = self.judge.point_weights.shape[1]
            expect_shape("the prior's axes", self.prior.axes, self.scheme.n_points, None, n_features)

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.scheme.n_points} points>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file, which appears whole or not at all."""
        from facefit.io.model_file import save_model

        save_model(self, path)
