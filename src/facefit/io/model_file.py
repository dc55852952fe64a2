"""Model files: a zip of one JSON manifest and raw arrays. Nothing in one is ever run as code.

The manifest is a tree of parts, each with a kind and named fields, in the words of `facefit.vocabulary`.
"""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facefit import limits
from facefit.errors import FacefitError
from facefit.io.atomic import replacing
from facefit.version import __version__

FORMAT_VERSION = 3

_DTYPES = ("<f2", "<f4", "<f8", "<c8", "<i4", "<i8", "|u1", "|b1")
_MANIFEST = "facefit.json"
_MOST_MANIFEST_BYTES = 16 * 1024**2


class Part(NamedTuple):
    """fields: parts, arrays, bytes, numbers, text and None, and tuples and dicts of those."""

    kind: str
    fields: dict[str, Any]


def write_model_file(model: Part, path: Path) -> None:
    blobs: dict[str, bytes] = {}
    manifest = {"format": FORMAT_VERSION, "facefit": __version__, "model": _encode(model, blobs)}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, blob in {_MANIFEST: json.dumps(manifest).encode(), **blobs}.items():
            archive.writestr(zipfile.ZipInfo(name), blob)  # No date, so equal models give equal files.


def read_model_file(path: Path) -> Part:
    """The model in a file of any released format, in the words of the present one."""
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
    if manifest["format"] == 1:
        model = _from_format_1(model)
    return _from_format_2(model) if manifest["format"] <= 2 else model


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
    if isinstance(value, Part):
        return {"part": value.kind, **_encode(value.fields, blobs)}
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
        return Part(node["part"], fields) if "part" in node else fields
    key = repr(node)
    if key not in decoded:
        decoded[key] = archive.read(node["bytes"]) if "bytes" in node else _read_array(node, archive)
    return decoded[key]


def _read_array(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    if node["dtype"] not in _DTYPES:
        raise TypeError("unknown kind of array")
    stored = np.frombuffer(archive.read(node["array"]["bytes"]), node["dtype"]).reshape(node["shape"])
    array = stored.astype(np.float32 if stored.dtype == np.float16 else stored.dtype)
    if not np.isfinite(array).all():
        raise ValueError("an array is not finite")
    return array


def _from_format_2(model: Part) -> Part:
    """Its `identity` was a copy of that release's bundled encoder. Without one, today's takes its place."""
    return Part(model.kind, model.fields | {"identity": None})


# Format 1 named parts by their classes. These are the ones that format 2 does not just put in lower case.
_FORMAT_1_KINDS = {
    "Head": "rigid_pose",
    "Judge": "confidence",
    "LinearStep": "linear_step",
    "PlainPixels": "pixels",
    "Prior": "piefa_prior",
    "ShapeModel": "shape_model",
}


def _from_format_1(value: Any) -> Any:
    """Its passes and its confidence were those of the last stage, and pose was its only head."""
    if not isinstance(value, Part):
        return tuple(map(_from_format_1, value)) if isinstance(value, tuple) else value
    fields = {key: _from_format_1(item) for key, item in value.fields.items()}
    if value.kind == "Network":
        fields["outputs"] = "map", "summary"
    elif value.kind == "Model":
        cascade, head = fields["cascade"].fields, fields.pop("head")
        last = cascade["stages"][-1].fields
        last.update(
            confidence=fields.pop("judge"), n_passes=cascade.pop("n_passes"), settled=cascade.pop("settled")
        )
        fields["heads"] = () if head is None else (head,)
    return Part(_FORMAT_1_KINDS.get(value.kind, value.kind.lower()), fields)
