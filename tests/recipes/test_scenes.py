"""The detector's squares show their faces where the answers say, and the recipes agree with the package."""

import cv2
import numpy as np
import pytest

from facefit.detection import detector as package
from facefit.detection.gate import normalise
from facefit.model import default_detector

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")

from recipes import checkpoints, gate, install, loop, scenes, spoil  # noqa: E402
from recipes.networks import GATE, Network  # noqa: E402
from recipes.packs import compress, write_pack  # noqa: E402

CPU = torch.device("cpu")


def drawn_face(side, turn, centre):
    """On grey: a disc whose upper half is white and whose lower half is black."""
    local = (np.arange(side) + 1j * np.arange(side)[:, None] - centre) / turn
    return np.where(abs(local) < 0.5, 255 * (local.imag < 0), 128).astype(np.uint8)


@pytest.fixture(scope="module")
def drawn_scenes(tmp_path_factory):
    runs, face = tmp_path_factory.mktemp("runs"), (50 + 30j, 90 + 120j)
    photos = [compress(photo, 95) for photo in (drawn_face(200, *face), np.full((200, 200), 128, np.uint8))]
    write_pack(
        runs / "scenes.npz",
        photos * 2,
        kind=["wider", "faceless"] * 2,
        held_out=[False, False, True, True],
        face_photo=[0, 2],
        face=[face] * 2,
        face_weight=[1.0] * 2,
        alarm_photo=[1, 3],
        alarm=[face] * 2,
    )
    write_pack(runs / "heads.npz", [compress(drawn_face(64, 42, 31.5 + 35.7j), 95)], face=42.0, centre=-0.1j)
    return scenes.Scenes(runs, CPU, {"wider": 0.5, "alarms": 0.3, "anywhere": 0.2})


def test_each_positive_cell_points_at_a_face_as_it_is_shown(drawn_scenes):
    """At every scale and roll, mirrored or not, and for pasted heads too. A few faces are covered."""
    torch.manual_seed(0)
    squares = drawn_scenes.draw(300, 64)
    wanted = scenes.answers(squares)
    index, row, column = wanted.positive.nonzero().T
    dx, dy, log_size, cos, sin = wanted.transforms[index, row, column].T
    centres = package.STRIDE * torch.complex(column + 0.5 + dx, row + 0.5 + dy) - (32 + 32j)
    turns = package.USUAL * log_size.exp() * torch.complex(cos, sin)
    probes = centres[:, None] + turns[:, None] * torch.tensor(
        [-0.25 - 0.15j, 0.25 - 0.15j, -0.25 + 0.15j, 0.25 + 0.15j]
    )
    values = spoil.resample(squares.pixels[index], probes[:, None])[:, 0]
    assert len(index) > 200
    assert (values[:, :2].amin(1) > values[:, 2:].amax(1)).float().mean() > 0.9
    assert not (wanted.positive & wanted.negative).any()


def test_held_out_squares_of_a_faceless_photo_are_all_negative(drawn_scenes):
    torch.manual_seed(0)
    squares = drawn_scenes.draw(50, 32, held_out=True)
    assert squares.faceless.any()
    assert scenes.answers(squares).negative[squares.faceless.flatten()].all()


def test_the_gate_trains_on_what_the_package_shows_it(astronaut):
    grey = cv2.resize(astronaut[..., 1], (128, 128), interpolation=cv2.INTER_AREA)
    own = gate.normalise(torch.tensor(grey).float()[None])[0].numpy()
    assert np.abs(own - normalise(grey)).mean() < 0.1


def test_the_gate_pays_for_a_missed_face_and_for_spare_cells_but_not_for_a_neighbour(monkeypatch):
    near, scores = torch.zeros(1, 8, 8, dtype=torch.bool), torch.zeros(1, 8, 8)
    near[0, 2, 2:4], scores[0, 2, 2] = True, 1

    def losses(*passed):
        odds = torch.full((1, 8, 8, 1), -12.0)
        for row, column in passed:
            odds[0, row, column] = 12
        monkeypatch.setattr(gate, "scan", lambda *_: odds)
        return (gate.gate_losses(Network(GATE), gate.Scanned(None, near, scores)) > 0.01).tolist()

    assert losses((2, 2)) == losses((2, 3)) == [False, False]
    assert losses() == [True, False]
    assert losses((2, 2), (6, 6)) == [False, True]


def test_the_detector_and_its_gate_come_back_from_checkpoints_as_they_were(tmp_path, astronaut):
    before, grey, start = (
        default_detector(),
        np.ascontiguousarray(astronaut[:256, 96:352, 1]),
        loop.Progress(0, 0),
    )
    loop.save(checkpoints.restored_detector(before.network.graph), tmp_path / "detector.pt", start)
    loop.save(checkpoints.restored_gate(before.gate.graph), tmp_path / "gate.pt", start)
    after = install.read_detector(tmp_path)
    for old, new in ((before.network, after.network), (before.gate, after.gate)):
        np.testing.assert_allclose(new(grey)["cells"], old(grey)["cells"], atol=0.1)
