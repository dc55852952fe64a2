"""PO-CR's equations, on planted solutions."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.descriptors.base import Descriptor, no_summaries
from facefit.descriptors.sift import Sift
from facefit.geometry.shape_model import learn_shape_model
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.training import esr, pocr, sdm
from facefit.training.samples import Samples

MEAN = np.array([-0.2 - 0.2j, 0.2 - 0.2j, 0.25j, 0], np.complex64)


@dataclass(frozen=True, eq=False)
class Grey(Descriptor):
    def describe(self, crops):
        return crops[..., None] / np.float32(255), no_summaries(len(crops))


def blob_samples(n, n_starts, seed, descriptor=None):
    """Four blobs, whose places are the truth, on a random grey."""
    rng = np.random.default_rng(seed)
    truth = MEAN + rng.normal(0, 0.025, (n, 8)).astype(np.float32).view(np.complex64)
    line = (np.arange(40) - 19.5) / 40
    gaps = np.abs((line + 1j * line[:, None])[..., None] - truth[:, None, None])
    greys = 100 * np.exp(-((gaps / 0.1) ** 2)).sum(axis=-1) + rng.uniform(0, 100, (n, 1, 1))
    shapes = MEAN + rng.normal(0, 0.01, (n, n_starts, 8)).astype(np.float32).view(np.complex64)
    pictures, frames = [Picture(grey.astype(np.uint8)) for grey in greys], [Similarity(40, 19.5 + 19.5j)] * n
    return Samples(descriptor or Grey(40, 40, 5, 1.5), pictures, frames, truth, shapes, np.arange(n) % 4)


@given(st.integers(0, 999))
def test_the_projected_step_solves_the_joint_problem(seed):
    """Eq. 8 gives the Δp of Eq. 5, which solves for Δp and Δc at once."""
    rng = np.random.default_rng(seed)
    jacobian, residual = rng.normal(size=(5, 60)), rng.normal(size=60)
    appearance = pocr.Appearance(np.zeros(60), np.linalg.qr(rng.normal(size=(60, 7)))[0].T)
    joint = np.linalg.lstsq(np.hstack([jacobian.T, -appearance.basis.T]), -residual)[0]
    step = pocr.descent_directions(pocr.project_out(jacobian, appearance)) @ residual
    np.testing.assert_allclose(step, joint[:5], atol=1e-3)


def test_a_planted_jacobian_is_found_and_the_step_goes_towards_the_truth():
    rng = np.random.default_rng(0)
    jacobian, looks = rng.normal(size=(4, 80)), 30 * rng.normal(size=(3, 80))
    appearance = pocr.learn_appearance((rng.normal(size=(50, 3)) @ looks).astype(np.float32), 3)
    wanted = rng.normal(size=(200, 4))
    residuals = rng.normal(size=(200, 3)) @ looks - wanted @ jacobian
    learned = pocr.project_out(pocr.averaged_jacobian(wanted.T @ wanted, wanted.T @ residuals), appearance)
    np.testing.assert_allclose(learned, pocr.project_out(jacobian, appearance), atol=0.01)
    np.testing.assert_allclose(residuals @ pocr.descent_directions(learned).T, wanted, atol=0.01)


def test_sums_over_batches_are_the_sums_over_everything():
    samples = blob_samples(90, 40, 0)
    shape, centre = learn_shape_model(samples.truth, 6), np.full(100, 0.3, np.float32)
    features = np.concatenate([samples.view(i).sample(samples.shapes[i]) for i in range(90)]).reshape(-1, 100)
    wanted = samples.parameters(shape, np.arange(90))[1]
    wanted -= wanted.mean(axis=0)
    grams, moments = pocr.sum_perturbations(samples, shape, centre)
    np.testing.assert_allclose(grams.sum(axis=0), wanted.T @ wanted, atol=1e-3)
    np.testing.assert_allclose(moments.sum(axis=0), wanted.T @ (features - centre), atol=1e-2)


def test_memory_does_not_hold_every_perturbations_features():
    peaks = []
    for n_starts in (48, 384):
        samples = blob_samples(64, n_starts, 0, Sift(40, 40, 8, 1.0))
        shapes, rng = [learn_shape_model(samples.truth, 6)], np.random.default_rng(0)
        samples.view(0).sample(MEAN)  # Loads the kernels.
        tracemalloc.start()
        list(pocr.learn_steps(samples, shapes, rng))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]  # Eight times the perturbations.


@pytest.mark.parametrize("method", [pocr, sdm, esr])
def test_each_method_finds_unseen_blobs(method):
    samples, unseen = blob_samples(400, 4, 0), blob_samples(30, 2, 1)
    shapes = unseen.shapes
    for step, _ in method.learn_steps(
        samples, [learn_shape_model(samples.truth, 8)] * 2, np.random.default_rng(0)
    ):
        shapes = np.array([step(unseen.view(i), starts) for i, starts in enumerate(shapes)])
    assert unseen.moved(shapes).errors.mean() < 0.3 * unseen.errors.mean()
