"""Parts of a JSON document, with a plain message for one that is missing or of the wrong kind."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from facefit.arrays import Floats
from facefit.errors import FacefitError

_KINDS = {list: "a list", dict: "an object", str: "text", int: "a whole number"}


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise FacefitError(f"not valid JSON: {error.msg} at line {error.lineno}") from error
    except (ValueError, RecursionError) as error:
        raise FacefitError("not valid JSON in UTF-8") from error


def member(node: Any, key: str, kind: type) -> Any:
    """`node[key]`, which must be a `kind`."""
    if not isinstance(node, dict) or key not in node:
        raise FacefitError(f'"{key}" is missing')
    if not isinstance(node[key], kind):
        raise FacefitError(f'"{key}" must be {_KINDS[kind]}')
    return node[key]


def as_numbers(values: Any, name: str) -> Floats:
    """A file's nested lists as floats; null becomes NaN."""
    try:
        return np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise FacefitError(f"{name} must be numbers") from error
