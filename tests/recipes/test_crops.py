"""The crops that the face's networks train on keep their labels, however they are varied."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import facefit
from facefit.cascade.fits import Fits
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")

from recipes import descriptor, glasses, loop, spoil  # noqa: E402
from recipes.crops import Crops, Pack  # noqa: E402
from recipes.faces import MIRROR, Face, mirrored  # noqa: E402
from recipes.grimaces import Blink  # noqa: E402
from recipes.pack import first_fitter, non_face, pack_faces  # noqa: E402
from recipes.packs import compress, write_pack  # noqa: E402
from recipes.parts import EYE, FACE, LIPS, PARTS  # noqa: E402

CPU, MODEL = torch.device("cpu"), facefit.load_model("default")
PLACE = Similarity(110 * np.exp(0.2j), 150 + 140j)
EVERY_PART = pytest.mark.parametrize("part", PARTS.values(), ids=list(PARTS))


def symmetric_face():
    """With its mouth open."""
    points = np.r_[MODEL.cascade.mean, np.zeros(4)]
    points[68:70] = points[36:42].mean() + np.array([-0.03, 0.03])
    points[70:72] = points[42:48].mean() + np.array([-0.03, 0.03])
    points[[55, 56, 57, 58, 59, 65, 66, 67]] += 0.12j
    return ((points + mirrored(points)) / 2).astype(np.complex64)


def shade(places):
    """A grey level that says where a place is in the face, and is the same in a mirror."""
    return 90 + 110 * places.imag + 110 * np.abs(places.real)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("runs") / "pack", np.random.default_rng(0)
    rows, columns = np.indices((300, 300))
    pixels = shade(PLACE.inverse()(columns + 1j * rows)).clip(0, 255).round().astype(np.uint8)
    face = Face("300w", False, pixels, PLACE, symmetric_face(), np.ones(72), np.zeros(4), 0.0, "")
    noise = rng.integers(256, size=(300, 300), dtype=np.uint8)
    with pytest.MonkeyPatch.context() as patch:  # WebP's own errors would hide a small slip.
        patch.setattr("recipes.pack.compress", lambda grey, quality: cv2.imencode(".png", grey)[1])
        pack_faces([face, face._replace(held_out=True), non_face(noise, PLACE)], folder / "faces-all.npz")
    write_pack(folder / "backgrounds.npz", [compress(noise, 50)], mean=symmetric_face(), mirror=MIRROR)
    return folder


@pytest.fixture
def pack(folder):
    torch.manual_seed(0)
    return Pack(folder, CPU)


@EVERY_PART
def test_each_point_stays_on_its_own_pixels_through_mirrors_warps_and_screams(part, pack):
    part = part._replace(blinks=0, screams=0.5, non_faces=0)
    batch = Crops(part, pack).random(torch.full((32,), 0.3), spoiled=False)
    places = batch.points * part.face
    inside = torch.view_as_real(places).abs().amax(-1) < part.side / 2 - 1
    errors = (
        spoil.resample(batch.pixels, places[..., None])[..., 0]
        - torch.tensor(shade(symmetric_face()))[part.points]
    )
    assert errors[inside & (batch.visible > 0)].abs().mean() < 0.35  # A pixel of the photo is 1.


@pytest.mark.parametrize("part", [EYE, LIPS], ids=["eye", "mouth"])
def test_a_region_is_placed_as_the_package_places_it(part, pack):
    region = next(one for one in MODEL.regions if one.points[0] == part.points[0])
    pack.mean[part.points] = torch.tensor(region.mean)
    wide = symmetric_face() * 1.4 + 0.05
    turn, shift = Crops(part, pack).own_transform(torch.tensor(wide)[None, :, None])
    fits = Fits(np.complex64(PLACE(wide[None, :68])), stack([PLACE]), np.ones(1), np.ones((1, 68)), {})
    refined = MODEL.refiner.refine(Picture(np.zeros((300, 300), np.uint8)), fits)
    views = next(one.views for names, one in refined.regions.items() if names[0] == region.name)
    assert PLACE.after(Similarity(turn.item(), shift.item())) == pytest.approx(
        views.transforms[0, 0], abs=0.01
    )


def test_a_blink_draws_the_upper_lid_and_its_pixels_down():
    points = torch.tensor(symmetric_face())[None, :, None]
    blink = Blink(points, (torch.ones(1, 1, 1), torch.zeros(1, 1, 1)))
    gap = (points[0, 37] - points[0, 41]).abs()
    assert (blink.points[0, 37] - blink.points[0, 41]).abs() < 0.1 * gap
    assert (blink.source(blink.points)[0, 37] - points[0, 37]).abs() < 0.25 * gap
    assert torch.equal(blink.points[0, 42:48], points[0, 42:48])


def test_dark_lenses_cover_the_eyes_and_clear_ones_let_them_show():
    torch.manual_seed(0)
    eyes = torch.tensor([-17 - 15j, 17 - 15j]).view(1, 2, 1).repeat(64, 1, 1)
    scenery, white = torch.rand(64, 128, 128) * 255, torch.full((64, 128, 128), 160.0)
    irises = white.masked_fill((spoil.lattice(128, CPU) - eyes[0, 0]).abs() < 3, 20)

    def contrast(draw):
        seen = []
        for crops in (white, irises):
            torch.manual_seed(1)
            seen.append(spoil.resample(draw(crops), eyes[:, :1]))
        return (seen[0] - seen[1]) / 140

    assert (spoil.resample(glasses.dark_glasses(white, scenery, eyes, 82)[1], eyes) > 0.5).all()
    assert contrast(lambda crops: glasses.dark_glasses(crops, scenery, eyes, 82)[0]).max() < 0.45
    assert contrast(lambda crops: glasses.clear_glasses(crops, scenery, eyes, 82)).median() > 0.7


def test_held_out_faces_are_never_drawn_and_non_faces_deserve_no_confidence(pack):
    batch = Crops(FACE, pack).random(torch.full((36,), 0.3))
    assert batch.rows.tolist() == [0] * 32 + [2] * 4
    assert batch.pixels.isfinite().all()
    odds = torch.zeros(36, requires_grad=True)
    shapes = [torch.view_as_real(batch.points).nan_to_num()] * 2
    output = descriptor.Output(shapes, odds, torch.zeros(36, 68))
    descriptor.fit_losses(FACE, output, batch, torch.zeros(36)).sum().backward()
    assert (odds.grad[:32] < 0).all() and (odds.grad[32:] > 0).all()


@pytest.fixture
def mouth(pack):
    """The bundled stage for the mouth, with a shape model of mouths that vary."""
    pack.points = pack.points[:, [0] * 200] + 0.01 * torch.randn(2, 200, 72, dtype=torch.complex64)
    for name in ("kinds", "held_out", "visible", "transforms"):
        values = getattr(pack, name)
        setattr(pack, name, values[:, [0] * 200] if name == "visible" else values[[0] * 200])
    return first_fitter(Crops(LIPS, pack), MODEL).eval()


def test_thawing_changes_no_output_in_training(mouth, astronaut):
    crops = spoil.standardise(
        torch.tensor(astronaut[:256, 128:384, 1])
        .float()
        .view(4, 64, 4, 64)
        .transpose(1, 2)
        .reshape(16, 64, 64)
    )
    before = mouth(crops).shapes[-1]
    descriptor.thaw(mouth, crops)
    assert not any(layer.frozen for layer in mouth.modules() if hasattr(layer, "frozen"))
    assert (mouth(crops).shapes[-1] - before).abs().max() < 1e-4
    assert (mouth.train()(crops).shapes[-1] - before).abs().mean() < 2e-3


def test_a_descriptor_trains_from_a_pack_without_facefit(folder, mouth):
    loop.save(mouth, folder / "mouth.pt", loop.Progress(0, 0.0))
    program = "import sys; sys.modules['facefit'] = None; from recipes.descriptor import main; main()"
    options = ["mouth", "--runs", folder.parent, "--steps", "2", "--batch", "16", "--rate", "1e-3"]
    subprocess.run([sys.executable, "-c", program, *options], cwd=Path(__file__).parents[2], check=True)
    trained = torch.load(folder.parent / "mouth.pt")["weights"]["steps.0.weights.raw"]
    assert trained.isfinite().all() and trained.abs().max() > 0
