"""Photos: files, PIL images and arrays in, as a viewer shows them, and files out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.io.atomic import replacing
from facefit.io.images.pixels import Orientation, check_size, to_pixels
from facefit.picture import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

ImageLike: TypeAlias = "str | PathLike[str] | NDArray[Any] | Image | Picture"

PHOTO_ENDINGS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif"}
)
# What `write_photo` takes.
WRITTEN_PHOTO_ENDINGS = frozenset({".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp"})

# A file's first bytes choose its reader, whatever its name. Each is imported when those before it decline.
_PLUGINS = {
    "JPEG": "PIL.JpegImagePlugin",
    "PNG": "PIL.PngImagePlugin",
    "WEBP": "PIL.WebPImagePlugin",
    "TIFF": "PIL.TiffImagePlugin",
    "BMP": "PIL.BmpImagePlugin",
    "GIF": "PIL.GifImagePlugin",
    "PPM": "PIL.PpmImagePlugin",
    "JPEG2000": "PIL.Jpeg2KImagePlugin",
    "AVIF": "PIL.AvifImagePlugin",
    "HEIF": "pillow_heif.HeifImagePlugin",
}
_ORIENTATION_TAG = 0x0112
_EXIF_ORIENTATIONS = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}


def as_picture(image: ImageLike, bgr: bool = False, *, colour: bool = False) -> Picture:
    """Any image as a `Picture`. Files are decoded straight to grey unless `colour`; arrays are not copied.

    bgr: a colour array is in OpenCV's order.
    """
    if isinstance(image, Picture):
        return image
    if isinstance(image, np.ndarray):
        return _view(to_pixels(np.asarray(image)), bgr)
    if isinstance(image, str | PathLike):
        return Picture(_read(Path(image), colour))
    if hasattr(image, "getexif"):
        return Picture(_shown(image, colour))
    if hasattr(image, "__array__"):
        return as_picture(np.asarray(image), bgr)
    raise FacefitError(f"an image must be a path, an array or a PIL image, not {type(image).__name__}")


def as_colour(image: ImageLike) -> Pixels:
    """Any image as (height, width, 3) pixels, maybe read-only. An array keeps its order of channels."""
    picture = as_picture(image, colour=True)
    if picture.pixels.ndim == 2:
        return np.asarray(cv2.cvtColor(picture.pixels, cv2.COLOR_GRAY2RGB))
    return np.asarray(cv2.cvtColor(picture.pixels, cv2.COLOR_BGR2RGB)) if picture.bgr else picture.pixels


def read_rgb(path: str | PathLike[str]) -> Pixels:
    """A photo file as (height, width, 3) RGB."""
    return np.require(as_colour(path), requirements="W")


def photo_size(path: Path) -> tuple[int, int]:
    """A photo's width and height as it is shown, from its header."""
    with _opened(path) as image:
        turned = image.format != "TIFF" and _orientation(image).transpose  # A TIFF's size is already turned.
        return (image.height, image.width) if turned else image.size


def write_photo(path: Path, rgb: Pixels) -> None:
    """Write (height, width, 3) pixels in the format that the ending names, whole or not at all."""
    if path.suffix.lower() not in WRITTEN_PHOTO_ENDINGS:
        raise FacefitError(f"{path}: a photo's name must end in {', '.join(sorted(WRITTEN_PHOTO_ENDINGS))}")
    encoded, data = cv2.imencode(path.suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    if not encoded:
        raise FacefitError(f"{path}: the picture is too large for this format")
    with replacing(path) as draft:
        draft.write_bytes(data.data)


def photos_in(folder: Path) -> list[Path]:
    """The photos directly in `folder`, in natural order. Hidden files are passed over."""
    names = (path for path in folder.iterdir() if not path.name.startswith("."))
    photos = (path for path in names if path.suffix.lower() in PHOTO_ENDINGS and not path.is_dir())
    return sorted(photos, key=natural_order)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], str(path)


def _view(pixels: Pixels, bgr: bool) -> Picture:
    """OpenCV takes padded rows as they are, but would copy any other strided array at every cut."""
    if pixels.ndim == 3 and pixels.strides[2] < 0:
        pixels, bgr = pixels[..., ::-1], not bgr
    if not (pixels[0].flags.c_contiguous and pixels.strides[0] >= pixels[0].nbytes):
        # NumPy copies whole planes much faster than it copies three bytes at a time.
        planes = [np.ascontiguousarray(plane) for plane in np.atleast_3d(pixels).transpose(2, 0, 1)]
        pixels = np.asarray(cv2.merge(planes))
    return Picture(pixels, bgr)


def _read(path: Path, colour: bool) -> Pixels:
    with _opened(path) as image:
        if _is_deep_colour(image):
            return _read_deep_colour(image, path)
        if not colour and image.format == "JPEG" and image.mode != "CMYK":
            return _read_jpeg_luma(image)
        return _shown(image, colour)


def _read_jpeg_luma(image: "Image") -> Pixels:
    """Skip the colour planes, and decode into an array: copying out of Pillow takes as long as decoding."""
    from PIL.Image import frombuffer

    image.draft("L", None)
    luma = np.empty((image.height, image.width), np.uint8)
    image.im = target = frombuffer("L", image.size, luma, "raw", "L", 0, 1).im
    image.load()
    return _orientation(image)(luma if image.im is target else np.asarray(image))


@contextmanager
def _opened(path: Path) -> Iterator["Image"]:
    """A photo with only its header read. Whatever fails in the block is told as the file's fault."""
    from PIL.Image import DecompressionBombError

    try:
        with path.open("rb") as file:
            image = _open(file)
            check_size(*image.size)
            yield image
    except (FacefitError, DecompressionBombError) as error:
        raise FacefitError(f"{path}: {error}") from error
    except Exception as error:  # Each of Pillow's readers has its own ways to fail.
        cause = getattr(error, "strerror", None) or f"the photo is damaged or cut short: {error}"
        raise FacefitError(f"{path}: {' '.join(cause.split())}") from error


def _open(file: IO[bytes]) -> "Image":
    """Read the header. `PIL.Image.open` would refuse a phone's 200 megapixels, and try unsafe formats."""
    from PIL.Image import OPEN

    prefix = file.read(16)
    if not prefix:
        raise FacefitError("the file is empty")
    declined = None
    for name, module in _PLUGINS.items():
        import_module(module)
        reader, accepts = OPEN[name]
        if accepts and accepts(prefix) is True:
            file.seek(0)
            try:
                return reader(file, "")
            except SyntaxError as error:  # AVIF and HEIC may start alike.
                declined = error
    raise declined or FacefitError("not a photo in a format that facefit reads")


def _shown(image: "Image", colour: bool) -> Pixels:
    check_size(*image.size)
    image.load()  # First, because Pillow turns a TIFF as it loads, and then drops the tag.
    if image.has_transparency_data and not image.mode.startswith("I"):
        mode = "RGBA"
    elif image.mode.startswith(("I", "F")) or image.mode == "L":
        mode = image.mode
    else:
        mode = "RGB" if colour or image.mode == "LAB" else "L"
    return _orientation(image)(to_pixels(np.asarray(image if mode == image.mode else image.convert(mode))))


def _orientation(image: "Image") -> Orientation:
    try:
        return _EXIF_ORIENTATIONS.get(image.getexif().get(_ORIENTATION_TAG, 1), Orientation())
    except (SyntaxError, ValueError):  # Viewers show a photo with broken EXIF as it is stored.
        return Orientation()


def _is_deep_colour(image: Any) -> bool:
    """Pillow keeps only the top byte of 16-bit colour, which is nearly black if 10 or 12 bits are used."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return image.tag_v2.get(258, (8,))[0] == 16
    return image.format == "PNG" and ";16" in image.tile[0].args


def _read_deep_colour(image: "Image", path: Path) -> Pixels:
    image.load()  # Pillow names any damage; OpenCV would only print it.
    deep: Any = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    return _orientation(image)(cv2.cvtColor(to_pixels(deep), cv2.COLOR_BGR2RGB))
