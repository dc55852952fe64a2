"""Find facial landmarks in photos and track them through video, on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facefit.errors import FacefitError
from facefit.examples import example_photo
from facefit.heads.names import ACTION_UNITS, BLENDSHAPES
from facefit.version import __version__

if TYPE_CHECKING:
    from facefit.aligner import Aligner, align
    from facefit.evaluation.pipeline import evaluate
    from facefit.geometry.mesh import MESH_TRIANGLES, MESH_UV
    from facefit.model import Model, load_model
    from facefit.reading import read
    from facefit.results.faces import Face, Faces
    from facefit.results.table import Table
    from facefit.tracker import Tracker, track
    from facefit.training.pipeline import train

# Each name is imported on first use, so that aligning a photo does not wait for numba or FFmpeg to load.
_HOMES = {
    "Aligner": "aligner",
    "Face": "results.faces",
    "Faces": "results.faces",
    "MESH_TRIANGLES": "geometry.mesh",
    "MESH_UV": "geometry.mesh",
    "Model": "model",
    "Table": "results.table",
    "Tracker": "tracker",
    "align": "aligner",
    "evaluate": "evaluation.pipeline",
    "load_model": "model",
    "read": "reading",
    "track": "tracker",
    "train": "training.pipeline",
}

__all__ = [
    "ACTION_UNITS",
    "BLENDSHAPES",
    "MESH_TRIANGLES",
    "MESH_UV",
    "Aligner",
    "Face",
    "FacefitError",
    "Faces",
    "Model",
    "Table",
    "Tracker",
    "__version__",
    "align",
    "evaluate",
    "example_photo",
    "load_model",
    "read",
    "track",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'facefit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"facefit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
