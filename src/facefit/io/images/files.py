"""Any kind of image as a `Picture`, and photo files written."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.io.atomic import replacing
from facefit.io.images.decoder import PhotoFile, from_pillow, read_photo
from facefit.io.images.pixels import to_pixels
from facefit.picture import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

type ImageLike = "PhotoFile | NDArray[Any] | Image | Picture"

PHOTO_ENDINGS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"}
)
# What `write_photo` takes.
WRITTEN_PHOTO_ENDINGS = frozenset({".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp"})


def as_picture(image: ImageLike, bgr: bool = False, *, colour: bool = False) -> Picture:
    """Any image as a `Picture`. Arrays are not copied.

    bgr: a colour array is in OpenCV's order.
    colour: decode a JPEG's colour too. Other files always give the pixels that an array of them would hold.
    """
    if isinstance(image, Picture):
        return image
    if isinstance(image, np.ndarray):
        return _view(to_pixels(np.asarray(image)), bgr)
    source: Any = image
    if hasattr(source, "getexif"):
        return Picture(from_pillow(source))
    if isinstance(image, str | PathLike | bytes | bytearray | memoryview) or hasattr(image, "read"):
        return Picture(read_photo(source, colour))
    if hasattr(image, "__array__"):
        return as_picture(np.asarray(image), bgr)
    raise FacefitError(
        f"an image must be a path, bytes, a binary file, an array or a PIL image, not {type(image).__name__}"
    )


def as_colour(image: ImageLike) -> Pixels:
    """Any image as (height, width, 3) pixels, maybe read-only. An array keeps its order of channels."""
    picture = as_picture(image, colour=True)
    if picture.pixels.ndim == 2:
        return np.asarray(cv2.cvtColor(picture.pixels, cv2.COLOR_GRAY2RGB))
    return np.asarray(cv2.cvtColor(picture.pixels, cv2.COLOR_BGR2RGB)) if picture.bgr else picture.pixels


def read_rgb(path: str | PathLike[str]) -> Pixels:
    """A photo file as (height, width, 3) RGB."""
    return np.require(as_colour(path), requirements="W")


def write_photo(path: Path, rgb: Pixels) -> None:
    """Write (height, width, 3) pixels in the format that the ending names, whole or not at all."""
    if path.suffix.lower() not in WRITTEN_PHOTO_ENDINGS:
        raise FacefitError(f"{path}: a photo's name must end in {', '.join(sorted(WRITTEN_PHOTO_ENDINGS))}")
    if not (data := encode_photo(rgb, path.suffix)):
        raise FacefitError(f"{path}: the picture is too large for this format")
    with replacing(path) as draft:
        draft.write_bytes(data)


def encode_photo(rgb: Pixels, ending: str, *settings: int) -> bytes:
    """A photo file's bytes; none if the format cannot hold it. settings: those of `cv2.imwrite`."""
    encoded, data = cv2.imencode(ending, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), settings)
    return data.tobytes() if encoded else b""


def _view(pixels: Pixels, bgr: bool) -> Picture:
    """OpenCV takes padded rows as they are, but would copy any other strided array at every cut."""
    if pixels.ndim == 3 and pixels.strides[2] < 0:
        pixels, bgr = pixels[..., ::-1], not bgr
    if not (pixels[0].flags.c_contiguous and pixels.strides[0] >= pixels[0].nbytes):
        # NumPy copies whole planes much faster than it copies three bytes at a time.
        planes = [np.ascontiguousarray(plane) for plane in np.atleast_3d(pixels).transpose(2, 0, 1)]
        pixels = np.asarray(cv2.merge(planes))
    return Picture(pixels, bgr)
