"""Photo files and PIL images, decoded to the pixels that a viewer shows."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
from facefit.io.addresses import is_address, public_name
from facefit.io.images.pixels import Orientation, check_size, to_pixels

if TYPE_CHECKING:
    from PIL.Image import Image

PhotoFile = str | PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

# A file's first bytes choose its reader, whatever its name. Each is imported when those before it decline.
_PLUGINS = {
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
_JPEG_START = b"\xff\xd8\xff"
_PNG_DEPTH_AT = 24  # The byte of the header that gives the bits of a channel.
_MAX_UNSEEKABLE_BYTES = 4 * limits.MAX_PIXELS  # A file that cannot seek is first copied into memory.
_PIXEL_LIMIT_LOCK = Lock()
_ORIENTATION_TAG, _TIFF_DEPTH_TAG = 0x0112, 0x0102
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
        if _is_deep_colour(image, file):
            return _read_deep_colour(image, file)
        if not colour and image.format == "JPEG":
            image.draft("L", None)
        pixels = from_pillow(image)  # First, because Pillow turns a TIFF as it loads, and then drops the tag.
        return _orientation(image)(pixels)


def from_pillow(image: Image) -> Pixels:
    """A PIL image's (height, width[, 3]) pixels, as they are: its owner may have turned it already."""
    check_size(*image.size)
    image.load()
    if image.has_transparency_data and not image.mode.startswith("I"):
        mode = "RGBA"
    elif image.mode.startswith(("I", "F")):
        mode = image.mode
    else:
        mode = "L" if image.mode in ("1", "L") else "RGB"
    return to_pixels(np.asarray(image if mode == image.mode else image.convert(mode)))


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


@contextmanager
def _opened(source: PhotoFile) -> Iterator[tuple[Image, IO[bytes]]]:
    """A photo with only its header read, and its file. What fails in the block is told as a fault of it."""
    from PIL.Image import DecompressionBombError

    if is_address(source):
        raise FacefitError(f"{public_name(str(source))}: a photo must be a file, not an address")
    name = source if isinstance(source, str | PathLike) else getattr(source, "name", None)
    label = Path(name) if isinstance(name, str | PathLike) else "the image data"
    n_pixels = 2**24  # A guess, since WebP's reader reserves its memory before it tells the size.
    try:
        with _seekable(source) as file:
            image = _open(file)
            check_size(*image.size)
            n_pixels = image.width * image.height
            yield image, file
    except DecompressionBombError as error:
        raise FacefitError(f"{label}: it has more than the limit of {limits.MAX_PIXELS:,} pixels") from error
    except FacefitError as error:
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
    """Read the header. Left to choose, Pillow would import all of its readers, and try unsafe ones."""
    from PIL import Image, JpegImagePlugin, UnidentifiedImageError

    start = file.read(len(_JPEG_START))
    file.seek(0)
    if not start:
        raise FacefitError("the file is empty")
    if start == _JPEG_START:
        with _our_pixel_limit():
            return JpegImagePlugin.JpegImageFile(file)
    for name, module in _PLUGINS.items():
        if name == "HEIF" and not find_spec("pillow_heif"):  # It may have been left out for its licence.
            continue
        import_module(module)
        with _our_pixel_limit(), suppress(UnidentifiedImageError):
            return Image.open(file, formats=[name])
    raise FacefitError("not a photo in a format that facefit reads")


@contextmanager
def _our_pixel_limit() -> Iterator[None]:
    """Pillow's limit would refuse a phone's 200 megapixels. It is the whole program's, so it is put back."""
    from PIL import Image

    with _PIXEL_LIMIT_LOCK:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = usual and max(usual, limits.MAX_PIXELS)
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _orientation(image: Image) -> Orientation:
    """The turn that the EXIF tag asks for."""
    try:
        return _EXIF_ORIENTATIONS.get(image.getexif().get(_ORIENTATION_TAG, 1), Orientation())
    except SyntaxError, TypeError, ValueError:  # Viewers show a photo with broken EXIF as it is stored.
        return Orientation()


def _is_deep_colour(image: Any, file: IO[bytes]) -> bool:
    """Pillow keeps only the top byte of 16-bit colour, which is nearly black if 10 or 12 bits are used."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return image.tag_v2.get(_TIFF_DEPTH_TAG, (8,))[0] == 16
    file.seek(_PNG_DEPTH_AT)
    return image.format == "PNG" and file.read(1)[0] == 16


def _read_deep_colour(image: Image, file: IO[bytes]) -> Pixels:
    image.load()  # Pillow names any damage; OpenCV would only print it.
    file.seek(0)
    deep: Any = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    return _orientation(image)(cv2.cvtColor(to_pixels(deep), cv2.COLOR_BGR2RGB))
