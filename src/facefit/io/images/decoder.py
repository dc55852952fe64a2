"""Photo files and PIL images, decoded to the pixels that a viewer shows."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import IO, TYPE_CHECKING, Any

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.io.images.pixels import Orientation, check_size, to_pixels

if TYPE_CHECKING:
    from PIL.Image import Image

PhotoFile = str | PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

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
_MAX_UNSEEKABLE_BYTES = 4 * limits.MAX_PIXELS  # A file that cannot seek is first copied into memory.
_PIXEL_LIMIT_LOCK = Lock()
_ORIENTATION_TAG, _EXIF_DIRECTORY, _WIDTH_TAG, _HEIGHT_TAG = 0x0112, 0x8769, 0xA002, 0xA003
_EXIF_ORIENTATIONS = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}


def read_photo(source: PhotoFile, colour: bool) -> Pixels:
    """(height, width[, 3]) pixels. Unless `colour`, only a JPEG's brightness is decoded."""
    with _opened(source) as (image, file):
        if _is_deep_colour(image):
            return _read_deep_colour(image, file)
        if not colour and image.format in ("JPEG", "MPO") and image.mode != "CMYK":
            return _read_jpeg_luma(image)
        return from_pillow(image)


def from_pillow(image: Image) -> Pixels:
    """A PIL image as (height, width[, 3]) pixels."""
    check_size(*image.size)
    image.load()  # First, because Pillow turns a TIFF as it loads, and then drops the tag.
    if image.has_transparency_data and not image.mode.startswith("I"):
        mode = "RGBA"
    elif image.mode.startswith(("I", "F")):
        mode = image.mode
    else:
        mode = "L" if image.mode in ("1", "L") else "RGB"
    return _orientation(image)(to_pixels(np.asarray(image if mode == image.mode else image.convert(mode))))


def photo_size(path: Path) -> tuple[int, int]:
    """A photo's width and height as it is shown, from its header."""
    with _opened(path) as (image, _):
        turned = image.format != "TIFF" and _orientation(image).transpose  # A TIFF's size is already turned.
        return (image.height, image.width) if turned else image.size


def is_animated_gif(path: Path) -> bool:
    """False for a file that cannot be read, which is reported when its pixels are."""
    if path.suffix.lower() == ".gif":
        with suppress(FacefitError), _opened(path) as (image, _):
            return getattr(image, "is_animated", False)
    return False


def _read_jpeg_luma(image: Image) -> Pixels:
    """Skip the colour planes, and decode into an array: copying out of Pillow takes as long as decoding."""
    from PIL.Image import frombuffer

    image.draft("L", None)
    luma = np.empty((image.height, image.width), np.uint8)
    image.im = target = frombuffer("L", image.size, luma, "raw", "L", 0, 1).im
    image.load()
    return _orientation(image)(luma if image.im is target else np.asarray(image))


@contextmanager
def _opened(source: PhotoFile) -> Iterator[tuple[Image, IO[bytes]]]:
    """A photo with only its header read, and its file. What fails in the block is told as a fault of it."""
    from PIL.Image import DecompressionBombError

    name = source if isinstance(source, str | PathLike) else getattr(source, "name", None)
    label = Path(name) if isinstance(name, str | PathLike) else "the image data"
    n_pixels = 2**24  # A guess, since WebP's reader reserves its memory before it tells the size.
    try:
        with _seekable(source) as file:
            image = _open(file)
            check_size(*image.size)
            n_pixels = image.width * image.height
            yield image, file
    except (FacefitError, DecompressionBombError) as error:
        raise FacefitError(f"{label}: {error}") from error
    except Exception as error:  # Each of Pillow's readers has its own ways to fail.
        cause = getattr(error, "strerror", None)
        if isinstance(error, MemoryError) or not (cause or _has_memory_for(n_pixels)):
            raise MemoryError("there is not enough memory to decode the photo") from error
        cause = cause or f"the photo is damaged or cut short: {error}"
        raise FacefitError(f"{label}: {' '.join(cause.split())}") from error


def _has_memory_for(n_pixels: int) -> bool:
    """Most codecs report a failed allocation as bad data, so try to reserve about as much as they need."""
    with suppress(MemoryError):
        return np.empty((n_pixels, 16), np.uint8) is not None
    return False


@contextmanager
def _seekable(source: PhotoFile) -> Iterator[IO[bytes]]:
    """The whole file, from its start. A caller's own is left open, and at the place where it was."""
    with ExitStack() as stack:
        file: Any = source
        if isinstance(source, str | PathLike):
            file = stack.enter_context(Path(source).open("rb"))
        elif isinstance(source, bytes | bytearray | memoryview):
            file = io.BytesIO(source)
        elif getattr(file, "closed", False) or not isinstance(file.read(0), bytes):
            raise FacefitError("a file must be open, in binary mode, and not asynchronous")
        if hasattr(file, "seekable") and file.seekable():
            stack.callback(file.seek, file.tell())
        else:
            stream, file = file, io.BytesIO()
            while chunk := stream.read(2**20):
                if file.tell() + len(chunk) > _MAX_UNSEEKABLE_BYTES:
                    raise FacefitError(f"it is longer than the limit of {_MAX_UNSEEKABLE_BYTES:,} bytes")
                file.write(chunk)
        file.seek(0)
        yield file


def _open(file: IO[bytes]) -> Image:
    """Read the header. `PIL.Image.open` would refuse a phone's 200 megapixels, and try unsafe formats."""
    from PIL.Image import OPEN

    prefix = file.read(16)
    if not prefix:
        raise FacefitError("the file is empty")
    declined = None
    for name, module in _PLUGINS.items():
        if name == "HEIF" and not find_spec("pillow_heif"):  # It may have been left out for its licence.
            continue
        import_module(module)
        reader, accepts = OPEN[name]
        if accepts and accepts(prefix) is True:
            file.seek(0)
            try:
                with _our_pixel_limit() if name == "JPEG" else nullcontext():
                    return reader(file, "")
            except SyntaxError as error:  # AVIF and HEIC may start alike.
                declined = error
    raise declined or FacefitError("not a photo in a format that facefit reads")


@contextmanager
def _our_pixel_limit() -> Iterator[None]:
    """Pillow 13 holds a JPEG's header to its own limit. That is the whole program's, so it is put back."""
    from PIL import Image

    with _PIXEL_LIMIT_LOCK:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = usual and max(usual, limits.MAX_PIXELS)
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _orientation(image: Image) -> Orientation:
    """The turn that the EXIF tag asks for, unless the image shows that it has been made.

    Pillow's copies keep the tag whether or not they are turned. Only a copy's shape can tell, against the
    size that the camera recorded.
    """
    try:
        exif = image.getexif()
        orientation = _EXIF_ORIENTATIONS.get(exif.get(_ORIENTATION_TAG, 1), Orientation())
        if orientation.transpose and image.format is None:
            tags = exif.get_ifd(_EXIF_DIRECTORY)
            width, height = tags.get(_WIDTH_TAG, 0), tags.get(_HEIGHT_TAG, 0)
            if width != height and abs(image.width * width - image.height * height) <= max(width, height):
                return Orientation()
    except SyntaxError, TypeError, ValueError:  # Viewers show a photo with broken EXIF as it is stored.
        return Orientation()
    return orientation


def _is_deep_colour(image: Any) -> bool:
    """Pillow keeps only the top byte of 16-bit colour, which is nearly black if 10 or 12 bits are used."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return image.tag_v2.get(258, (8,))[0] == 16
    return image.format == "PNG" and ";16" in image.tile[0].args


def _read_deep_colour(image: Image, file: IO[bytes]) -> Pixels:
    image.load()  # Pillow names any damage; OpenCV would only print it.
    file.seek(0)
    deep: Any = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    return _orientation(image)(cv2.cvtColor(to_pixels(deep), cv2.COLOR_BGR2RGB))
