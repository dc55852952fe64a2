"""Model files: a zip of one JSON manifest and raw arrays. Nothing in one is ever run as code.

The manifest is the tree of a `Model`'s parts under their field names, so renaming a part or a field, or
adding one without a default, needs a new `FORMAT_VERSION` and a migration.
"""

import dataclasses
import hashlib
import json
import zipfile
from functools import cache
from importlib import import_module, resources
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from facefit import limits
from facefit.arrays import Floats, Integers, Points
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.io.atomic import replacing
from facefit.model import Model
from facefit.picture import Picture
from facefit.version import __version__

FORMAT_VERSION = 1
BUNDLED = ("default", "sift")

# The only classes that a file may name, and their modules. Some need numba, so they load on demand.
_PARTS = {
    "Cascade": "cascade.fitting",
    "Ferns": "cascade.ferns",
    "Guess": "cascade.steps",
    "Head": "geometry.pose",
    "Judge": "cascade.confidence",
    "Learned": "descriptors.learned",
    "LinearStep": "cascade.steps",
    "Model": "model",
    "Network": "network",
    "PlainPixels": "descriptors.pixels",
    "Prior": "tracking.piefa.prior",
    "Probes": "cascade.ferns",
    "Scheme": "geometry.scheme",
    "ShapeModel": "geometry.shape_model",
    "Sift": "descriptors.sift",
    "Stage": "cascade.fitting",
}
_DTYPES = ("<f2", "<f4", "<f8", "<c8", "<i4", "<i8", "|u1", "|b1")
_ARRAY_KINDS: dict[Any, str] = {Floats: "f", Points: "c", Integers: "iu"}
_MANIFEST = "facefit.json"
_MOST_MANIFEST_BYTES = 16 * 1024**2


def load_model(name: str | PathLike[str]) -> Model:
    """Open a bundled model by name, "default" or "sift", or a model file."""
    if name in BUNDLED:
        return _bundled(name)
    path = Path(name)
    try:
        model = _read(path)
        _try_out(model)
    except FileNotFoundError as error:
        raise FacefitError(f"{path}: no such model file; the bundled models are default and sift") from error
    except FacefitError as error:
        raise FacefitError(f"{path}: {error}") from error
    except (PermissionError, IsADirectoryError) as error:
        raise FacefitError(f"{path}: {error.strerror}") from error
    except Exception as error:  # Damage can surface in zipfile, json, NumPy, OpenCV or a constructor.
        raise FacefitError(f"{path}: not a facefit model, or one that is cut short or damaged") from error
    return model


def save_model(model: Model, path: str | PathLike[str]) -> None:
    blobs: dict[str, bytes] = {}
    manifest = {"format": FORMAT_VERSION, "facefit": __version__, "model": _encode(model, blobs)}
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, blob in {_MANIFEST: json.dumps(manifest).encode(), **blobs}.items():
            archive.writestr(zipfile.ZipInfo(name), blob)  # No date, so equal models give equal files.


@cache
def _bundled(name: str) -> Model:
    with resources.as_file(resources.files("facefit") / "models" / f"{name}.facefit") as path:
        return _read(path)


def _read(path: Path) -> Model:
    too_large = FacefitError(f"the model is larger than the limit of {limits.MAX_MODEL_BYTES:,} bytes")
    if path.stat().st_size > limits.MAX_MODEL_BYTES:
        raise too_large
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > limits.MAX_MODEL_BYTES or archive.getinfo(_MANIFEST).file_size > _MOST_MANIFEST_BYTES:
            raise too_large
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] > FORMAT_VERSION:
            raise FacefitError(f"the model needs a newer facefit than {__version__}; please upgrade")
        model = _decode(manifest["model"], archive, {})
    if not isinstance(model, Model):
        raise TypeError("the manifest holds no model")
    return model


def _try_out(model: Model) -> None:
    """Fit a blank picture, so that parts that do not match fail now and not in the middle of a job."""
    fit = model.cascade.fit(Picture(np.zeros((8, 8), np.uint8)), Similarity(8, 4 + 4j))
    model.judge(fit)


def _encode(value: Any, blobs: dict[str, bytes]) -> Any:
    if isinstance(value, bytes):
        name = hashlib.sha256(value).hexdigest()[:16]  # Named by content, so a shared part is stored once.
        blobs[name] = value
        return {"bytes": name}
    if isinstance(value, np.ndarray):
        if value.dtype == np.float32 and np.abs(value).max(initial=0) < 6e4:
            half = value.astype(np.float16)
            value = half if np.array_equal(half, value) else value
        if value.dtype.str not in _DTYPES:
            raise TypeError(f"a model cannot hold an array of {value.dtype}")
        return {"array": _encode(value.tobytes(), blobs), "dtype": value.dtype.str, "shape": value.shape}
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"part": type(value).__name__, **_encode(fields, blobs)}
    if isinstance(value, dict):
        return {"fields": {key: _encode(item, blobs) for key, item in value.items()}}
    if isinstance(value, tuple):
        return [_encode(item, blobs) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, archive: zipfile.ZipFile, decoded: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, archive, decoded) for item in node)
    if not isinstance(node, dict):
        return node
    if "fields" in node:
        fields = {key: _decode(item, archive, decoded) for key, item in node["fields"].items()}
        return _build(node["part"], fields) if "part" in node else fields
    key = repr(node)
    if key not in decoded:
        decoded[key] = archive.read(node["bytes"]) if "bytes" in node else _read_array(node, archive)
    return decoded[key]


def _build(name: str, fields: dict[str, Any]) -> Any:
    part = getattr(import_module(f"facefit.{_PARTS[name]}"), name)
    types = {field.name: field.type for field in dataclasses.fields(part)}
    if not all(_conforms(value, types[key]) for key, value in fields.items()):
        raise TypeError(f"a field of {name} has the wrong type")
    return part(**fields)


def _conforms(value: Any, annotation: Any) -> bool:
    """Whether a decoded value is what a part's field is annotated as."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in _ARRAY_KINDS:
        return isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS[annotation]
    if origin is UnionType:
        return any(_conforms(value, option) for option in arguments)
    if origin in (tuple, dict):
        items, kind = (value, arguments[0]) if origin is tuple else (dict(value).values(), arguments[1])
        return isinstance(value, origin) and all(_conforms(item, kind) for item in items)
    if annotation is float:
        return isinstance(value, int | float) and abs(value) < 1e9
    return isinstance(value, annotation)


def _read_array(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    if node["dtype"] not in _DTYPES:
        raise TypeError("unknown kind of array")
    stored = np.frombuffer(archive.read(node["array"]["bytes"]), node["dtype"]).reshape(node["shape"])
    array = stored.astype(np.float32 if stored.dtype == np.float16 else stored.dtype)
    if not np.isfinite(array).all():
        raise ValueError("an array is not finite")
    return array
