"""The faces that the encoder of identity trains on, and the offsets that it learns."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from recipes import identity, recogniser, spoil  # noqa: E402
from recipes.packs import compress, write_pack  # noqa: E402

CPU = torch.device("cpu")


def test_the_teacher_sees_a_rolled_faces_five_points_where_it_wants_them(tmp_path):
    five = (recogniser.FIVE - (0.5 + 0.7j)) * (1.1 + 0.2j)
    places = spoil.lattice(128, CPU).numpy() / 84 - 0.1j
    dots = 255 * np.exp(-((abs(places[..., None] - five).min(axis=2) * 84 / 3) ** 2))
    square = compress(dots.astype(np.uint8), 95)
    write_pack(tmp_path / "faces.npz", [square], five=[five.astype(np.complex64)], face=84.0, centre=-0.1j)
    crops = identity.FacePack(tmp_path / "faces.npz", CPU).cut_for_teacher(torch.tensor([0]))
    wanted = torch.tensor((recogniser.FIVE - (0.5 + 0.5j)) * recogniser.SIDE, dtype=torch.complex64)
    assert spoil.resample(crops, wanted.view(1, 1, 5)).min() > 220


def test_a_vector_among_many_like_it_gets_a_higher_offset_unless_they_are_its_own_faces():
    torch.manual_seed(0)
    vectors = torch.randn(1000, identity.N_IDENTITY)
    vectors[:100] += torch.randn(identity.N_IDENTITY)
    vectors, sources = torch.nn.functional.normalize(vectors), torch.arange(1000)
    among_strangers = identity.Cohort(CPU).offsets(vectors, sources)
    among_its_own = identity.Cohort(CPU).offsets(vectors, sources * (sources >= 100))
    assert among_strangers[:100].min() > among_strangers[100:].max()
    assert abs(among_its_own[:100].mean() - among_strangers[100:].mean()) < 0.03
