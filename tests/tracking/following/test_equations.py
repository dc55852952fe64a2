"""The equations of the person's model, each against the plain formula or a planted solution."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.cascade.fitting import Cascade
from facefit.cascade.stage import Stage
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture
from facefit.tracking.following import decomposition
from facefit.tracking.following.appearance import Appearances
from facefit.tracking.following.kalman import FIT_ERROR, Estimates, fit_points
from facefit.tracking.following.kernels import sweep
from facefit.tracking.following.parts import N_PARTS, Parts
from facefit.tracking.following.patches import AREA, FACE, PATCH, SIDE, Crops
from facefit.tracking.following.project_out import Subspaces, fit_pixels

TRANSFORM = Similarity(100, 225 + 128j)
CASCADE = facefit.load_model("default").cascade
PARTS, ALL = Parts(CASCADE, ()), np.ones((1, N_PARTS), np.float32)
MEAN, SITES = CASCADE.mean[None], PARTS.sites(CASCADE.mean)
LOOSE = Estimates(MEAN, PARTS.motion[None])
seeds = st.integers(0, 999)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def crops_of(pixels):
    return Crops.cut(Picture(pixels), stack([TRANSFORM]))


def learned(*pictures):
    person = Appearances.unknown(1, 0.0)
    for n, pixels in enumerate(pictures):
        person.learn(0, crops_of(pixels), SITES, 1.0, 0.1 * n)
    return person.subspaces


def match_of(subspaces, pixels, seen=ALL):
    return fit_pixels(LOOSE, crops_of(pixels), subspaces, seen, PARTS, most_steps=1)[1]


@given(seeds, st.integers(1, 12))
def test_a_sweep_inverts_and_solves(seed, size):
    root = normal(np.random.default_rng(seed), size, 2 * size + 5)
    matrix, right = root @ root.T, root[:, :1]
    sweep(system := np.hstack([matrix, right]), size)
    np.testing.assert_allclose(
        system, np.c_[np.linalg.inv(matrix), np.linalg.solve(matrix, right)], atol=1e-4
    )


def test_patches_are_the_band_passed_crop_read_bilinearly(astronaut):
    crops = crops_of(astronaut)
    grey = np.float32(Picture(astronaut).crop(TRANSFORM, SIDE, FACE))
    edge = {"borderType": cv2.BORDER_REPLICATE}
    band = cv2.GaussianBlur(grey, (3, 3), 0, **edge) - cv2.blur(grey, (17, 17), **edge)
    np.testing.assert_allclose(crops.pixels[0] * (crops.contrasts + 12**-0.5), band, atol=0.01)
    assert crops.contrasts == pytest.approx(band[23:-23, 23:-23].std(), rel=1e-3)
    centres = (SITES * FACE + (SIDE - 1) / 2 * (1 + 1j)).tolist()
    expected = [cv2.getRectSubPix(crops.pixels[0], (PATCH, PATCH), (z.real, z.imag)).ravel() for z in centres]
    np.testing.assert_allclose(crops.patches(0, SITES), expected, atol=1e-3)


def test_sites_far_outside_or_unknown_read_the_edge(astronaut):
    sites = np.complex64([1e30, -1e30j, complex(np.nan, np.inf)])
    assert np.isfinite(crops_of(astronaut).patches(0, sites)).all()


@pytest.mark.parametrize("seed", range(3))
def test_planted_codes_are_found_though_a_third_of_the_parts_are_wrong(seed, monkeypatch):
    monkeypatch.setattr(decomposition, "RIDGE", 0.01)
    rng = np.random.default_rng(seed)
    vectors, codes, wrong = normal(rng, N_PARTS, 5, AREA), normal(rng, 5) / 2, np.arange(N_PARTS) % 3 == 0
    patches = np.where(wrong[:, None], (codes + np.float32([1, 0, 0, 0, 0])) @ vectors, codes @ vectors)
    found, errors, weights, appearance = (
        np.empty(size, np.float32) for size in (5, N_PARTS, N_PARTS, patches.shape)
    )
    decomposition.decompose(patches, *Subspaces.of(vectors), ALL[0], found, errors, weights, appearance)
    np.testing.assert_allclose(found, codes, atol=0.15)  # Least squares is 0.35 off.
    expected = np.square(patches - found @ vectors).mean(axis=1) + decomposition.ERROR_FLOOR
    np.testing.assert_allclose(errors, expected, atol=1e-3)
    assert weights[wrong].max() < weights[~wrong].min() / 10


@given(seeds)
def test_a_step_is_least_squares_over_the_codes_and_the_shape_with_both_priors(astronaut, seed):
    rng, crops = np.random.default_rng(seed), crops_of(astronaut)
    patches = crops.patches(0, SITES)
    vectors = patches[:, None] + normal(rng, N_PARTS, 3, AREA) / 2
    found, match = fit_pixels(LOOSE, crops, Subspaces.of(vectors[None]), ALL, PARTS, most_steps=1)

    codes, weights = match.codes[0], np.empty(N_PARTS)
    decomposition.reweigh(match.errors[0], ALL[0], weights)
    look = (codes @ vectors).reshape(-1, PATCH, PATCH)
    gradients = np.zeros((*look.shape, 2))
    gradients[:, :, 1:-1, 0] = np.gradient(look, axis=2)[:, :, 1:-1]
    gradients[:, 1:-1, :, 1] = np.gradient(look, axis=1)[:, 1:-1]
    jacobian = np.concatenate([vectors.mT, -FACE * gradients.reshape(-1, AREA, 2) @ PARTS.site_modes], axis=2)
    roots = np.sqrt(weights / AREA)[:, None]
    priors = np.sqrt(np.r_[[decomposition.RIDGE] * 3, 1 / PARTS.motion.diagonal()])
    design = np.r_[(roots[..., None] * jacobian).reshape(N_PARTS * AREA, -1), np.diag(priors)]
    wanted = np.r_[(roots * (patches - codes @ vectors)).ravel(), -priors[:3] * codes, 0 * priors[3:]]
    np.testing.assert_allclose(
        PARTS.encode(found.shapes - MEAN)[0], np.linalg.lstsq(design, wanted)[0][3:], atol=2e-5
    )
    np.testing.assert_allclose(found.covariances[0], np.linalg.inv(design.T @ design)[3:, 3:], atol=1e-8)


@given(seeds)
def test_steps_undo_a_planted_move_in_other_light(astronaut, seed):
    move = 0.012 * normal(np.random.default_rng(seed), 1, len(PARTS.modes))
    move[:, 6:] = 0
    prior = LOOSE._replace(shapes=PARTS.moved(MEAN, move))
    found, _ = fit_pixels(prior, crops_of(astronaut // 3 + 40), learned(astronaut), ALL, PARTS)
    assert np.abs(found.shapes - MEAN).mean() < 0.003


def test_parts_that_are_not_seen_do_not_pull_on_the_shape(astronaut):
    """The lower two thirds have slid, which the decomposition alone would go along with."""
    slid = astronaut.copy()
    slid[112:] = np.roll(astronaut[112:], 3, axis=1)
    upper = np.float32(TRANSFORM(SITES).imag < 106)[None] + 1e-3
    shifts = [
        np.abs(fit_pixels(LOOSE, crops_of(slid), learned(astronaut), seen, PARTS)[0].shapes - MEAN).mean()
        for seen in (upper, ALL)
    ]
    assert shifts[0] < shifts[1] / 2


def test_a_fit_as_sure_as_the_prior_is_met_halfway():
    prior = Estimates(MEAN, FIT_ERROR**2 * PARTS.identity[None])
    found = fit_points(prior, MEAN + 0.1, np.ones((1, 68), np.float32), PARTS)
    np.testing.assert_allclose(found.shapes, MEAN + 0.05, atol=1e-3)
    np.testing.assert_allclose(found.covariances, prior.covariances / 2, atol=1e-7)


def test_blur_is_measured_and_neither_noise_nor_a_new_look_is_taken_for_it(astronaut):
    person, noise = Appearances.unknown(1, 0.0), np.random.default_rng(0).normal(0, 12, (512, 512, 1))
    person.learn(0, crops_of(astronaut), SITES, 1.0, 0.0)

    def blur(pixels):
        return person.blur(0, match_of(person.subspaces, pixels).codes[0], crops_of(pixels).patches(0, SITES))

    blurs = [blur(cv2.blur(astronaut, (n, 1))) for n in (1, 7, 13)]
    assert blurs[0] < 0.02 < blurs[1] < blurs[2] / 1.5
    assert blur(np.uint8((astronaut + noise).clip(0, 255))) < blurs[1] / 2
    assert blur(np.roll(astronaut, 3, axis=0)) < 0.1


def test_the_latest_looks_are_kept(astronaut):
    other = np.roll(astronaut, 9, axis=1)
    assert match_of(learned(other, *[astronaut] * 6), other).explained < 0.5
    assert match_of(learned(other, *[astronaut] * 5), other).explained > 0.8


@pytest.mark.parametrize("n_points", [2, 5, 300])
def test_any_scheme_gets_the_same_number_of_parts_which_move_with_it(n_points):
    mean = normal(np.random.default_rng(0), 2 * n_points).view(np.complex64) / 4
    parts = Parts(Cascade(mean, (Stage(CASCADE.stages[0].descriptor, ()),)), ())
    assert len(np.unique(parts.sites(mean).round(3))) == N_PARTS
    np.testing.assert_allclose(parts.sites(TRANSFORM(mean)), TRANSFORM(parts.sites(mean)), atol=1e-2)
