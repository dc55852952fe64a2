"""PIEFA's equations around the decomposition, each against the plain formula or a property."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.arrays import to_pairs
from facefit.picture import Picture
from facefit.tracking.piefa.particles import Particles, resample
from facefit.tracking.piefa.prior import Prior
from facefit.tracking.piefa.recovery import likelihoods, recover
from facefit.tracking.piefa.representation import represent
from facefit.tracking.piefa.subspace import Subspace, follow_geodesic, well_aligned
from facefit.training.prior import best_threshold, learn_prior

seeds = st.integers(0, 999)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def random_prior(rng, n_points=20, n_axes=4, n_features=9, n_dimensions=5):
    subspace = np.linalg.qr(normal(rng, n_points * (2 + n_axes), n_dimensions))[0].T.copy()
    return Prior(
        normal(rng, n_points, n_axes, n_features), 3.0, normal(rng, n_points, 2 + n_axes), subspace, 1.3
    )


def residual(subspace, vector):
    return vector - (subspace @ vector) @ subspace


@given(seeds)
def test_a_part_is_weighted_coordinates_beside_features(seed):
    rng = np.random.default_rng(seed)
    prior, shapes, features = random_prior(rng), normal(rng, 3, 40).view(np.complex64), normal(rng, 3, 20, 9)
    expected = np.concatenate([3 * to_pairs(shapes), np.einsum("laf,klf->kla", prior.axes, features)], axis=2)
    np.testing.assert_allclose(represent(prior, shapes, features), expected - prior.centre, atol=1e-4)


def test_each_landmark_is_recovered_from_the_shapes_that_have_it_right():
    rng = np.random.default_rng(0)
    truth, wrong = normal(rng, 60).view(np.complex64), np.arange(30) % 5 == np.arange(5)[:, None]
    best = recover(np.complex64(truth + 4 * wrong), np.float32(0.3 + 9 * wrong))
    np.testing.assert_allclose(best, truth, atol=1e-3)


@pytest.mark.parametrize("common", [0, 500])
def test_likelihoods_are_eq_8_even_where_it_underflows(common):
    errors = np.float32([[0.5, 0.5], [1, 1], [0, 3]])
    expected = np.exp(-errors.sum(axis=1))
    np.testing.assert_allclose(likelihoods(errors + common), expected / expected.sum(), rtol=1e-4)


@given(seeds, st.integers(1, 50), st.integers(1, 200))
def test_resampling_keeps_each_particle_in_proportion(seed, n_before, n_after):
    weights = np.random.default_rng(seed).dirichlet(np.ones(n_before)).astype(np.float32)
    counts = np.bincount(resample(weights, n_after), minlength=n_before)
    assert np.abs(counts - n_after * weights).max() < 1.001


def test_particles_spread_as_asked_and_gather_where_the_posterior_is():
    particles, origin = Particles(), np.zeros(1, np.complex64)
    for _ in range(12):
        starts = particles.draw(origin, 1000, 0.1)[:, 0]
        particles.weigh(np.full(1000, 1 / 1000, np.float32))
    assert starts[0] == 0
    assert starts.real.std() == pytest.approx(0.1, rel=0.1)
    particles.weigh(np.float32((starts.real > 0.1) / (starts.real > 0.1).sum()))
    assert particles.draw(origin, 1000, 0.1).real.mean() > 0.1


@given(seeds, st.floats(0.01, 1))
def test_a_geodesic_step_closes_its_share_of_the_angle(seed, rate):
    rng = np.random.default_rng(seed)
    subspace, face = random_prior(rng).subspace, normal(rng, 120)

    def angle():
        return np.arctan2(np.linalg.norm(residual(subspace, face)), np.linalg.norm(subspace @ face))

    before = angle()
    follow_geodesic(subspace, subspace @ face, residual(subspace, face), rate)
    assert angle() == pytest.approx((1 - rate) * before, abs=1e-4)


def test_the_subspace_stays_orthonormal_through_many_steps():
    rng = np.random.default_rng(0)
    subspace, person = random_prior(rng).subspace, normal(rng, 120)
    for face in person + 0.3 * normal(rng, 20_000, 120):
        follow_geodesic(subspace, subspace @ face, residual(subspace, face), 0.3)
    np.testing.assert_allclose(subspace @ subspace.T, np.eye(5), atol=1e-3)


@pytest.mark.parametrize(("ensemble", "best", "passes"), [(1, 1, True), (1.4, 1, False), (1, 1.4, False)])
def test_the_gate_needs_both_errors_small(ensemble, best, passes):
    assert well_aligned(np.full((8, 20), ensemble), np.full((1, 20), best), 1.3) == passes


@pytest.mark.parametrize("adapt", [True, False])
def test_a_person_is_learned_but_a_bad_fit_is_not(adapt):
    rng = np.random.default_rng(0)
    prior, face, stranger = random_prior(rng), 0.4 * normal(rng, 1, 20, 6), 3 * normal(rng, 1, 20, 6)
    untouched, person = prior.subspace.copy(), Subspace(prior, adapt)
    before = person.decompose(face).errors
    for _ in range(3):
        person.learn(face[0], before)
    learned = person.decompose(face).errors
    assert (learned.mean() < 0.2 * before.mean()) == adapt
    person.learn(stranger[0], before)
    np.testing.assert_array_equal(person.decompose(face).errors, learned)
    np.testing.assert_array_equal(prior.subspace, untouched)


def test_the_threshold_lies_between_true_and_perturbed_shapes():
    assert 3 < best_threshold(np.array([1.0, 2, 3, 9]), np.array([0.5, 5, 6, 7])) < 5


@pytest.mark.parametrize("n_faces", [1, 3, 40])
def test_a_prior_from_few_faces_with_unlabelled_points_tracks(astronaut, n_faces):
    rng, model, picture = np.random.default_rng(0), facefit.load_model("sift"), Picture(astronaut)
    truth = facefit.align(astronaut, model=model).points
    shapes = (truth + 0.5 * normal(rng, n_faces, 68, 2)).view(np.complex64)[..., 0]
    shapes[0, :17] = np.nan
    prior = learn_prior(model.cascade, [(picture, points) for points in shapes])
    np.testing.assert_allclose(prior.subspace @ prior.subspace.T, np.eye(len(prior.subspace)), atol=1e-4)
    tracker = facefit.Tracker(replace(model, prior=prior), particles=4)
    for _ in range(5):
        faces = tracker.update(astronaut)
    assert np.abs(faces.points - truth).mean() < 1
