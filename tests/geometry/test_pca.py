import numpy as np
import pytest

from facefit.geometry.pca import principal_components


@pytest.mark.parametrize(
    ("shape", "rank"), [((60, 200), 9), ((200, 30), 9), ((40, 50), 2), ((9, 9), 0), ((1300, 1250), 30)]
)
def test_components_are_the_singular_vectors(shape, rank):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(shape[0], rank)) * 0.7 ** np.arange(rank) @ rng.normal(size=(rank, shape[1]))
    axes, variances = principal_components(rows.astype(np.float32), 4)
    _, values, expected = (part[: min(rank, 4)] for part in np.linalg.svd(rows, full_matrices=False))
    np.testing.assert_allclose(np.abs(axes @ expected.T), np.eye(len(expected)), atol=1e-3)
    np.testing.assert_allclose(variances, values**2 / len(rows), rtol=1e-3)
