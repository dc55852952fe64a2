import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from facefit import FacefitError, example_photo
from facefit.io.folders import photos_in
from facefit.io.images import decoder
from facefit.io.images.decoder import photo_size
from facefit.io.images.files import as_colour, as_picture, read_rgb, write_photo

pillow_heif.register_heif_opener()

# For each EXIF orientation, how a camera would have stored the upright picture (EXIF 2.32, figure 11).
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, 1),
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.fixture(scope="module")
def rgb(astronaut):
    return astronaut[60:156, 160:288].copy()


def grey(rgb):
    return rgb @ [0.299, 0.587, 0.114]


def assert_like(pixels, expected, within=1.0):
    assert pixels.dtype == np.uint8
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(float) - expected).mean() < within


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize(
    ("ending", "orientation"),
    [(ending, n) for ending in ("jpg", "png", "tif", "webp") for n in STORED]
    + [(ending, n) for ending in ("avif", "heic") for n in (1, 5, 6)],
)
def test_every_orientation_is_shown_upright(tmp_path, rgb, ending, orientation):
    path = tmp_path / f"photo.{ending}"
    quality = {} if ending == "tif" else {"quality": 90}
    Image.fromarray(STORED[orientation](rgb)).save(path, exif=exif(orientation), **quality)
    assert photo_size(path) == (128, 96)
    assert_like(read_rgb(path), rgb, 5)
    assert_like(as_picture(path).resize(128, 96), grey(rgb), 4)
    with Image.open(path) as image:
        assert_like(as_colour(ImageOps.exif_transpose(image)), rgb, 5)


@pytest.mark.parametrize("orientation", STORED)
def test_a_pil_image_is_taken_as_it_is_whatever_its_tag(tmp_path, rgb, orientation):
    Image.fromarray(rgb).save(tmp_path / "photo.png", exif=exif(orientation))
    with Image.open(tmp_path / "photo.png") as image:
        assert np.array_equal(as_colour(image), rgb)
        assert np.array_equal(as_colour(image.rotate(90, expand=True)), np.rot90(rgb))


def test_an_address_is_refused_without_its_secrets():
    with pytest.raises(FacefitError, match=r"^http://127\.0\.0\.1: a photo must be a file, not an address$"):
        as_picture("http://me:secret@127.0.0.1/a.jpg?key=secret")


@pytest.mark.parametrize(
    ("mode", "ending", "within"),
    [
        *[("L", ending, 4) for ending in ("jpg", "png", "pgm")],
        *[("RGB", ending, 1) for ending in ("bmp", "ppm", "jp2")],
        *[("P", ending, 4) for ending in ("gif", "png")],
        *[("RGBA", ending, 4) for ending in ("png", "tif", "webp")],
        *[("CMYK", ending, 4) for ending in ("jpg", "tif")],
        ("LA", "png", 1),
        ("LAB", "tif", 2),
        ("F", "tif", 1),
        ("I", "tif", 1),
    ],
)
def test_colour_modes(tmp_path, rgb, mode, ending, within):
    path = tmp_path / f"photo.{ending}"
    Image.fromarray(rgb).convert(mode, palette=Image.Palette.ADAPTIVE).save(path)
    picture = as_picture(path)
    assert_like(picture.resize(128, 96), grey(rgb), within)
    assert read_rgb(path).shape == rgb.shape


def test_a_phones_jpeg_with_a_second_picture_is_read_as_a_jpeg(tmp_path, rgb):
    image, second = Image.fromarray(STORED[6](rgb)), Image.new("RGB", (8, 8))
    image.save(tmp_path / "two.jpg", "MPO", save_all=True, append_images=[second], exif=exif(6))
    image.save(tmp_path / "one.jpg", exif=exif(6))
    assert np.array_equal(as_picture(tmp_path / "two.jpg").pixels, as_picture(tmp_path / "one.jpg").pixels)


def test_transparent_parts_are_white(tmp_path, rgb):
    alpha = np.full(rgb.shape[:2], 255, np.uint8)
    alpha[:, :40], alpha[:, 40:60] = 0, 102
    Image.fromarray(np.dstack([rgb, alpha])).save(tmp_path / "cut-out.png")
    cover = alpha[..., None] / 255
    assert_like(read_rgb(tmp_path / "cut-out.png"), rgb * cover + 255 * (1 - cover), 0.5)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("colour", [False, True])
def test_sixteen_bit_files_that_use_fewer(tmp_path, rgb, bits, ending, colour):
    expected = rgb if colour else np.dstack([rgb[..., 1]] * 3)
    deep = np.rint(expected * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(tmp_path / f"deep.{ending}", deep[..., ::-1] if colour else deep[..., 0])
    assert np.array_equal(read_rgb(tmp_path / f"deep.{ending}"), expected)


def test_sixteen_bit_colour_is_turned_too(tmp_path, rgb):
    data = cv2.imencode(".png", STORED[6](rgb)[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
    (tmp_path / "deep.png").write_bytes(data[:33] + png_chunk(b"eXIf", exif(6)[6:]) + data[33:])
    assert np.array_equal(read_rgb(tmp_path / "deep.png"), rgb)


def test_broken_exif_does_not_lose_the_photo(tmp_path, rgb):
    Image.fromarray(rgb).save(tmp_path / "photo.png", exif=b"Exif\0\0not a directory")
    assert np.array_equal(read_rgb(tmp_path / "photo.png"), rgb)


@pytest.mark.parametrize("name", ["a, b.PNG", "顔 фото.png", "really a png.jpg", "no ending", "100%d.png"])
def test_any_name(tmp_path, rgb, name):
    Image.fromarray(rgb).save(tmp_path / name, "PNG")
    assert np.array_equal(read_rgb(str(tmp_path / name)), rgb)


def test_a_folder_lists_its_photos_in_natural_order(tmp_path):
    for name in ("f10.jpg", "F9.JPG", "f1.png", "notes.txt", "._f1.png"):
        (tmp_path / name).touch()
    (tmp_path / "old.jpg").mkdir()
    assert [path.name for path in photos_in(tmp_path)] == ["f1.png", "F9.JPG", "f10.jpg"]


ARRAYS = {
    "0..1": lambda a: a / 255,
    "0..1, half floats": lambda a: (a / 255).astype(np.float16),
    "0..255": lambda a: a.astype(np.float32),
    "0..1 with overshoot": lambda a: np.where(a == a.max(), 1.1, np.where(a == a.min(), -0.05, a / 255)),
    "int64": lambda a: a.astype(np.int64),
    "12 of 16 bits": lambda a: a.astype(np.uint16) * 16,
    "big-endian": lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
    "opaque alpha": lambda a: np.dstack([a, np.full_like(a[..., 0], 255)]),
    "padding as alpha": lambda a: np.dstack([a, np.zeros_like(a[..., 0])]),
    "column-major": np.asfortranarray,
    "rows reversed": lambda a: a[::-1].copy()[::-1],
    "channels reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
    "every other column": lambda a: a.repeat(2, axis=1)[:, ::2],
    "planes": lambda a: a.transpose(2, 0, 1).copy().transpose(1, 2, 0),
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_arrays_as_people_have_them(rgb, kind):
    array = ARRAYS[kind](rgb)
    array.flags.writeable = False
    assert_like(as_colour(array), rgb)
    assert_like(as_picture(array).resize(128, 96), grey(rgb))


@pytest.mark.parametrize("view", [np.s_[:], np.s_[..., ::-1], np.s_[9:80, 7:90], np.s_[::2]])
@pytest.mark.parametrize("bgr", [False, True])
def test_usual_views_are_not_copied(rgb, view, bgr):
    picture = as_picture(rgb[view], bgr)
    assert np.shares_memory(picture.pixels, rgb)
    assert_like(picture.resize(picture.width, picture.height), grey(rgb[view][..., :: -1 if bgr else 1]))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((3, 40, 50)), r"\(height, width, 3\), not \(3, 40, 50\); put the channels last"),
        (np.zeros((1, 40, 50, 3)), r"not \(1, 40, 50, 3\)"),
        (np.zeros(9), r"not \(9,\)"),
        (np.zeros((0, 5, 3)), r"not \(0, 5, 3\)"),
        (np.full((4, 4), np.nan), "NaN"),
        (np.linspace(-1, 1, 16).reshape(4, 4), r"0\.\.1 or 0\.\.255, not -1\.\.1"),
        (np.linspace(-2.1, 2.6, 16).reshape(4, 4), r"not -2\.1\.\.2\.6"),  # As ImageNet's models take it.
        (np.zeros((4, 4), complex), "complex128"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "limit of 256,000,000 pixels"),
        (None, "not NoneType"),
    ],
)
def test_bad_arrays_are_named(image, message):
    with pytest.raises(FacefitError, match=message):
        as_picture(image)


def png_header(width, height):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b"")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "the file is empty"),
        (b"<html>Not found</html>", "not a photo"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n", "not a photo"),
        (example_photo().read_bytes()[:9000], "the photo is damaged or cut short"),
        (png_header(50_000, 50_000), "it has more than the limit of 256,000,000 pixels"),
    ],
    ids=["missing", "empty", "web page", "postscript", "cut short", "huge"],
)
def test_bad_files_are_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "photo.jpg").write_bytes(content)
    with pytest.raises(FacefitError, match=rf"photo\.jpg: {message}"):
        as_picture(tmp_path / "photo.jpg")


class Upload:
    """A request's body: it cannot seek, and comes in pieces."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, size):
        return self._file.read(min(size, 1000))


HOLDERS = [bytes, bytearray, memoryview, io.BytesIO, Upload]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.heic", "deep.png"])
def test_a_file_in_memory_is_read_as_on_disk(tmp_path, rgb, holder, name):
    path = tmp_path / name
    if name == "deep.png":
        cv2.imwrite(path, rgb.astype(np.uint16) * 4)
    else:
        Image.fromarray(rgb).save(path, exif=exif(6))
    assert np.array_equal(as_picture(holder(path.read_bytes())).pixels, as_picture(path).pixels)
    assert np.array_equal(as_colour(holder(path.read_bytes())), read_rgb(path))


@pytest.mark.parametrize("place", [0, 100])
@pytest.mark.parametrize("ending", ["jpg", "tif", "gif"])
def test_an_open_file_is_read_whole_and_left_as_it_was(tmp_path, rgb, ending, place):
    path = tmp_path / f"photo.{ending}"
    Image.fromarray(rgb).save(path, compression="tiff_lzw")
    with path.open("rb") as file:
        file.read(place)
        assert np.array_equal(as_colour(file), read_rgb(path))
        assert file.read() == path.read_bytes()[place:]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (bytes(99), "not a photo"),
        (png_header(50_000, 50_000), "it has more than"),
    ],
    ids=["empty", "raw pixels", "huge"],
)
def test_bad_data_is_named(holder, content, message):
    with pytest.raises(FacefitError, match=f"^the image data: {message}"):
        as_picture(holder(content))


def test_a_text_or_closed_file_is_named():
    with example_photo().open() as text, pytest.raises(FacefitError, match=r"astronaut\.jpg: .*binary mode"):
        as_picture(text)
    with pytest.raises(FacefitError, match="must be open"):
        as_picture(text.buffer)


def test_a_file_that_cannot_seek_has_a_limit(monkeypatch):
    monkeypatch.setattr(decoder, "_MAX_UNSEEKABLE_BYTES", 5000)
    with pytest.raises(FacefitError, match="limit of 5,000 bytes"):
        as_picture(Upload(example_photo().read_bytes()))


SHORT_OF_MEMORY = """
import resource, sys
from facefit.io.images.files import as_picture
for path in sys.argv[1::2]:
    as_picture(path)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 24 * 2**20,) * 2)
for path in sys.argv[2::2]:
    try:
        as_picture(path)
    except MemoryError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limit on address space")
def test_running_out_of_memory_is_not_called_damage(tmp_path):
    paths = [tmp_path / f"{side}.{ending}" for ending in ("jpg", "png", "webp") for side in (8, 4000)]
    for path in paths:
        Image.new("RGB", (int(path.stem),) * 2).save(path, progressive=True, method=0, compress_level=1)
    said = subprocess.check_output([sys.executable, "-c", SHORT_OF_MEMORY, *paths], text=True)
    assert said.splitlines() == ["there is not enough memory to decode the photo"] * 3


def test_only_heic_needs_pillow_heif(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.delitem(sys.modules, "pillow_heif.HeifImagePlugin", raising=False)
    with pytest.raises(FacefitError, match="not a photo"):
        as_picture(b"some notes")


@pytest.mark.filterwarnings("error")
def test_a_phones_200_megapixels_are_within_the_limit(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "photo.jpg")
    small, large = (struct.pack(">BHH", 8, *size) for size in [(8, 8), (12_240, 16_320)])
    (tmp_path / "photo.jpg").write_bytes((tmp_path / "photo.jpg").read_bytes().replace(small, large))
    assert photo_size(tmp_path / "photo.jpg") == (16_320, 12_240)
    assert Image.MAX_IMAGE_PIXELS < 100_000_000  # The program's other uses of Pillow keep its guard.


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "gif"])
@given(edits=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_file_gives_pixels_or_one_line(tmp_path_factory, rgb, ending, edits):
    path = tmp_path_factory.getbasetemp() / f"damaged.{ending}"
    Image.fromarray(rgb[:16, :16]).save(path)
    data = bytearray(path.read_bytes())
    for place, value in edits:
        data[int(place * len(data))] = value
    path.write_bytes(data)
    try:
        assert as_picture(path).pixels.dtype == np.uint8
    except FacefitError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)


def test_a_jpeg_loads_no_other_reader():
    script = (
        "import sys, facefit, facefit.io.images.files as images, facefit.io.video.reader;"
        "images.as_picture(facefit.example_photo());"
        "print({'av', 'pillow_heif', 'PIL.PngImagePlugin'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["é.PNG", "a.jpg", "a.webp", "a.tif"])
def test_written_photos_read_back(tmp_path, rgb, name):
    write_photo(tmp_path / "new" / name, rgb)
    assert_like(read_rgb(tmp_path / "new" / name), rgb, 3)


def test_an_unknown_ending_is_not_written(rgb):
    with pytest.raises(FacefitError, match=r"must end in .*\.png"):
        write_photo(Path("a.doc"), rgb)
