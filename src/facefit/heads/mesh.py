"""The dense mesh, as a measure. It belongs to no model: it needs only 300-W's points."""

from typing import ClassVar

import numpy as np

from facefit.arrays import Floats
from facefit.geometry.mesh import mesh_model
from facefit.heads.base import MESH, Subjects


class MeshHead:
    """It follows a head that gives the irises, if the model has one."""

    measure: ClassVar[str] = MESH

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        irises = subjects.measured.get("irises", np.full((len(subjects), 2, 3), np.nan, np.float32))
        return {"_mesh": mesh_model()(subjects.measured["points"], irises)}
