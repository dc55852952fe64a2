"""The faces that the encoder of identity trains on, and the offsets that it learns."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from recipes import identity, spoil  # noqa: E402
from recipes.packs import compress, write_pack  # noqa: E402

CPU = torch.device("cpu")


def test_an_invented_faces_five_points_follow_its_pixels(tmp_path):
    five = np.array([-0.22 - 0.32j, 0.22 - 0.32j, -0.08j, -0.19 + 0.15j, 0.19 + 0.15j], np.complex64)
    places = spoil.lattice(128, CPU).numpy() / 84 - 0.1j
    dots = 255 * np.exp(-((abs(places[..., None] - five).min(axis=2) * 84 / 3) ** 2))
    squares = [compress(dots.astype(np.uint8), 95)] * 64
    write_pack(tmp_path / "faces.npz", squares, five=[five] * 64, face=84.0, centre=-0.1j)
    torch.manual_seed(0)
    pack = identity.FacePack(tmp_path / "faces.npz", CPU)
    faces = pack.invent(100)
    assert pack.cut(faces.squares, faces.five[:, None]).min() > 200
    assert pack.cut(faces.squares, pack.five[:1, None].expand(100, -1, -1)).min() < 150


def test_a_vector_among_many_like_it_gets_a_higher_offset_unless_they_are_its_own_faces():
    torch.manual_seed(0)
    vectors = torch.randn(1000, identity.N_IDENTITY)
    vectors[:100] += torch.randn(identity.N_IDENTITY)
    vectors, sources = torch.nn.functional.normalize(vectors), torch.arange(1000)
    among_strangers = identity.Cohort(CPU).offsets(vectors, sources)
    among_its_own = identity.Cohort(CPU).offsets(vectors, sources * (sources >= 100))
    assert among_strangers[:100].min() > among_strangers[100:].max()
    assert abs(among_its_own[:100].mean() - among_strangers[100:].mean()) < 0.03
