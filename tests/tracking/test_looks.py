"""The kernels of the person's model, each against the plain formula or a planted solution."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.cascade.fitting import Cascade, Stage
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.crop import AREA, PATCH, Crop
from facefit.tracking.kalman import Estimate, fit_pixels, fit_points
from facefit.tracking.kernels import inverse
from facefit.tracking.looks import Looks
from facefit.tracking.parts import Parts
from facefit.tracking.person import Person
from facefit.tracking.settings import Settings

SETTINGS, FRAME = Settings(), Similarity(100, 225 + 128j)
CASCADE = facefit.load_model("default").cascade
PARTS, ALL = Parts(CASCADE, (), SETTINGS), np.ones(SETTINGS.n_parts, np.float32)
seeds = st.integers(0, 999)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def crop_of(pixels, frame=FRAME):
    return Crop(Picture(pixels), frame, SETTINGS.face)


def learned(*pictures):
    person = Person(PARTS)
    for pixels in pictures:
        person.learn(crop_of(pixels), CASCADE.mean, ALL, 1.0, 0.1)
    return person


def match_of(person, pixels):
    return person.looks.decompose(crop_of(pixels).patches(PARTS.sites(CASCADE.mean)), ALL)


@given(seeds, st.integers(1, 30))
def test_the_inverse_is_numpys(seed, size):
    root = normal(np.random.default_rng(seed), size, 2 * size + 5)
    np.testing.assert_allclose(inverse(root @ root.T), np.linalg.inv(root @ root.T), atol=1e-4)


def test_patches_are_the_band_passed_crop_read_bilinearly(astronaut):
    crop, sites = crop_of(astronaut), PARTS.sites(CASCADE.mean)
    grey = np.float32(Picture(astronaut).crop(FRAME, SETTINGS.face + 4 * PATCH, SETTINGS.face))
    band = cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (17, 17), borderType=cv2.BORDER_REPLICATE)
    centres = (sites * SETTINGS.face + (len(grey) - 1) / 2 * (1 + 1j)).tolist()
    expected = [cv2.getRectSubPix(band, (PATCH, PATCH), (z.real, z.imag)).ravel() for z in centres]
    np.testing.assert_allclose(crop.patches(sites) * crop.contrast, expected, rtol=0.03, atol=0.01)


def test_sites_far_outside_or_unknown_read_the_edge(astronaut):
    sites = np.complex64([1e30, -1e30j, complex(np.nan, np.inf)])
    assert np.isfinite(crop_of(astronaut).patches(sites)).all()


@given(seeds)
def test_planted_codes_are_found_though_a_third_of_the_parts_are_wrong(seed):
    rng = np.random.default_rng(seed)
    vectors, codes, wrong = normal(rng, len(ALL), 5, AREA), normal(rng, 5) / 2, np.arange(len(ALL)) % 3 == 0
    patches = np.where(wrong[:, None], (codes + np.float32([1, 0, 0, 0, 0])) @ vectors, codes @ vectors)
    match = Looks(vectors, SETTINGS._replace(ridge=0.01)).decompose(patches, ALL)
    np.testing.assert_allclose(match.codes, codes, atol=0.15)  # Least squares is 0.35 off.
    residuals = patches - match.codes @ vectors
    np.testing.assert_allclose(match.errors, np.square(residuals).mean(axis=1) + SETTINGS.floor, atol=1e-3)
    assert match.weights[wrong].max() < match.weights[~wrong].min() / 10


@given(seeds)
def test_a_step_is_least_squares_with_the_looks_projected_out(seed):
    rng, n_modes = np.random.default_rng(seed), len(PARTS.modes)
    vectors = normal(rng, len(ALL), 3, AREA)
    looks = Looks(vectors, SETTINGS._replace(ridge=0.0))
    match = looks.decompose(vectors.sum(axis=1) + normal(rng, len(ALL), AREA), ALL)
    look = (match.codes @ vectors).reshape(-1, PATCH, PATCH)
    gradients = np.zeros((*look.shape, 2))
    gradients[:, :, 1:-1, 0], gradients[:, 1:-1, :, 1] = (
        np.gradient(look, axis=2)[:, :, 1:-1],
        np.gradient(look, axis=1)[:, 1:-1],
    )
    roots = np.sqrt(match.weights / AREA)[:, None, None]
    jacobian = (roots * SETTINGS.face * gradients.reshape(-1, AREA, 2) @ PARTS.site_modes).reshape(
        -1, n_modes
    )
    basis = np.linalg.qr((roots * vectors.transpose(0, 2, 1)).reshape(-1, 3))[0]
    jacobian -= basis @ (basis.T @ jacobian)
    step, covariance = looks.step(match, PARTS, np.zeros((n_modes, n_modes)), np.zeros(n_modes))
    expected = np.linalg.lstsq(jacobian, -(roots[:, 0] * match.patches).ravel())[0]
    np.testing.assert_allclose(step, expected, atol=2e-5)
    np.testing.assert_allclose(covariance @ jacobian.T @ jacobian, np.eye(n_modes), atol=1e-2)


@given(seeds)
def test_steps_undo_a_planted_move_in_other_light(astronaut, seed):
    person, move = learned(astronaut), 0.012 * normal(np.random.default_rng(seed), len(PARTS.modes))
    move[6:] = 0
    prior = Estimate(PARTS.moved(CASCADE.mean, move), PARTS.motion)
    found, _ = fit_pixels(prior, crop_of(astronaut // 3 + 40), person.looks, ALL, PARTS)
    assert np.abs(found.shape - CASCADE.mean).mean() < 0.003


def test_a_fit_as_sure_as_the_prior_is_met_halfway():
    prior = Estimate(CASCADE.mean, SETTINGS.fit_error**2 * np.eye(len(PARTS.modes)))
    found = fit_points(prior, CASCADE.mean + 0.1, np.ones(68, np.float32), PARTS)
    np.testing.assert_allclose(found.shape, CASCADE.mean + 0.05, atol=1e-3)
    np.testing.assert_allclose(found.covariance, prior.covariance / 2, atol=1e-7)


def test_blur_is_measured_and_neither_noise_nor_a_new_look_is_taken_for_it(astronaut):
    person, noise = learned(astronaut), np.random.default_rng(0).normal(0, 12, (512, 512, 1))
    blurs = [person.blur(match_of(person, cv2.blur(astronaut, (n, 1)))) for n in (1, 7, 13)]
    assert blurs[0] < 0.02 < blurs[1] < blurs[2] / 1.5
    assert person.blur(match_of(person, np.uint8((astronaut + noise).clip(0, 255)))) < blurs[1] / 2
    assert person.blur(match_of(person, np.roll(astronaut, 3, axis=0))) < 0.1


def test_what_is_not_seen_is_not_learned(astronaut):
    person, other = learned(astronaut), np.roll(astronaut, 9, axis=1)
    seen = np.float32(np.arange(len(ALL)) % 2)
    person.learn(crop_of(other), CASCADE.mean, seen, 1.0, 0.1)
    errors = match_of(person, other).errors
    assert np.median(errors[seen == 1]) < np.median(errors[seen == 0]) / 5


def test_a_rare_look_outlasts_many_common_ones(astronaut):
    rare = np.roll(astronaut, 9, axis=1)
    assert match_of(learned(*[astronaut] * 20), rare).explained < 0.5
    assert match_of(learned(rare, *[astronaut] * 20), rare).explained > 0.8


@pytest.mark.parametrize("n_points", [2, 5, 300])
def test_any_scheme_gets_the_same_number_of_parts_which_move_with_it(n_points):
    mean = normal(np.random.default_rng(0), 2 * n_points).view(np.complex64) / 4
    stage = Stage(CASCADE.stages[0].descriptor, ())
    parts = Parts(Cascade(mean, (stage,)), (), SETTINGS)
    assert len(np.unique(parts.sites(mean).round(3))) == SETTINGS.n_parts
    np.testing.assert_allclose(parts.sites(FRAME(mean)), FRAME(parts.sites(mean)), atol=1e-2)
