"""The dense mesh, as users get it."""

import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import facefit
from benchmarks.measures import mesh as measures
from benchmarks.peers.mesh import LIDS
from facefit.arrays import to_pairs, to_points
from facefit.geometry.scheme import IBUG_68, Scheme
from recipes.mesh_contours import CONTOURS, HOLES, LEFT_EYE, RIGHT_EYE


@pytest.fixture(scope="module")
def faces(astronaut):
    return facefit.align(astronaut)


def eye_distance(faces):
    return np.linalg.norm(faces.points[0, 36] - faces.points[0, 45])


def signed_areas(places):
    """Of each triangle: positive if it runs anticlockwise in a picture, where y is down."""
    first, second, third = to_points(places)[facefit.MESH_TRIANGLES.T]
    return -((second - first).conj() * (third - first)).imag / 2


def test_the_vertices_are_where_mediapipe_has_them(faces):
    (face,) = faces
    assert faces.mesh.shape == (1, 478, 3) and faces.mesh.dtype == np.float32
    assert np.array_equal(face.mesh, faces.mesh[0]) and faces[:0].mesh.shape == (0, 478, 3)
    gaps = np.linalg.norm(face.mesh[[4, 152, 2, 13, 14], :2] - face.points[[30, 8, 33, 62, 66]], axis=1)
    assert gaps.max() < 0.1 * eye_distance(faces)
    assert face.mesh[:, 1].argmin() in (10, 109, 338)  # The forehead.
    assert face.mesh[:, 2].argmin() in (1, 4) and abs(face.mesh[:468, 2].mean()) < 0.01
    assert 0.8 < np.ptp(face.mesh[:, 2]) / eye_distance(faces) < 1.3


@given(st.floats(0.2, 20), st.floats(-3.1, 3.1), st.complex_numbers(max_magnitude=2000))
def test_the_mesh_moves_with_the_points(faces, scale, roll, shift):
    def move(pairs):
        return to_pairs(to_points(pairs) * scale * np.exp(1j * roll) + shift)

    def move_with_lengths(triples):
        return np.dstack([move(triples[..., :2]), scale * triples[..., 2]])

    moved = replace(faces, points=move(faces.points), irises=move_with_lengths(faces.irises))
    np.testing.assert_allclose(moved.mesh, move_with_lengths(faces.mesh), atol=0.01 * scale + 0.005)


def test_mirrored_points_give_the_mirrored_mesh(faces):
    plain = replace(faces, irises=None)
    mirrored = replace(plain, points=plain.points[:, list(IBUG_68.mirror)] * (-1, 1))
    gaps = cdist(mirrored.mesh[0] * (-1, 1, 1), plain.mesh[0])
    assert gaps.min(axis=1).max() < 0.01 and gaps[33].argmin() == 263


@given(st.integers(0, 999))
def test_the_lids_and_lips_lie_on_the_points_own(faces, seed):
    noise = np.random.default_rng(seed).normal(0, 0.005 * eye_distance(faces), (1, 68, 2))
    (face,) = replace(faces, points=faces.points + noise)
    for contour, region in zip(CONTOURS, ("right_eye", "left_eye", "outer_lips", "inner_lips"), strict=True):
        corners = [contour.vertices[0][0], contour.vertices[0][-1]]
        own = [contour.points[0][0], contour.points[0][-1]]
        np.testing.assert_allclose(face.mesh[corners, :2], face.points[own], atol=0.01)
        outline = face.outline(region)
        curve = np.linspace(outline[:-1], outline[1:], 8).reshape(-1, 2)
        assert cdist(face.mesh[contour.loop, :2], curve).min(axis=1).mean() < 0.008 * eye_distance(faces)


def test_a_wink_shuts_one_eye_all_along(faces):
    points = faces.points.copy()
    points[:, [37, 38]] = points[:, [41, 40]]
    (face,) = replace(faces, points=points)
    shut, still_open = (
        np.diff(face.mesh[np.array(eye.vertices), 1], axis=0) for eye in (RIGHT_EYE, LEFT_EYE)
    )
    assert np.abs(shut).max() < 0.002 * eye_distance(faces) < 0.06 * eye_distance(faces) < still_open.max()
    as_points = face.points.copy()
    as_points[36:48] = face.mesh[LIDS, :2]
    right, left, _ = IBUG_68.measure_openings(as_points)
    assert right < 0.1 and left == pytest.approx(face.eye_opening[1], abs=0.02)


def test_the_irises_are_the_fitted_circles_or_else_lie_in_the_eyes(faces):
    irises = faces.irises.copy()
    irises[0, 0, :2] += 2
    irises[0, 1] = np.nan
    (face,) = replace(faces, irises=irises)
    offsets = (face.mesh[468:473, :2] - irises[0, 0, :2]) / irises[0, 0, 2]
    np.testing.assert_allclose(offsets, [(0, 0), (1, 0), (0, -1), (-1, 0), (0, 1)], atol=0.12)
    np.testing.assert_allclose(np.linalg.norm(offsets, axis=1), [0, 1, 1, 1, 1], atol=1e-4)
    assert np.linalg.norm(face.mesh[473, :2] - faces.irises[0, 1, :2]) < 0.04 * eye_distance(faces)


def test_the_surface_is_one_sheet_with_holes_for_the_eyes_and_the_mouth(faces):
    triangles = facefit.MESH_TRIANGLES
    assert set(triangles.ravel()) == set(range(468)) and not triangles.flags.writeable
    sides = Counter(map(frozenset, triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    assert 468 - len(sides) + len(triangles) == 1 - len(HOLES)  # Euler's characteristic.
    rims = {side for side, count in sides.items() if count == 1}
    around_holes = {frozenset(side) for hole in HOLES for side in np.c_[hole.loop, np.roll(hole.loop, 1)]}
    assert around_holes < rims and len(rims - around_holes) == 36 and max(sides.values()) == 2
    assert (signed_areas(faces.mesh[0, :, :2]) > 0).mean() > 0.95


def test_the_map_has_no_folds_and_is_symmetric():
    uv = facefit.MESH_UV
    assert uv.shape == (478, 2) and uv.min() > 0 and uv.max() < 1
    assert signed_areas(uv).min() > 0
    assert cdist(uv * (-1, 1) + (1, 0), uv).min(axis=1).max() < 1e-4
    assert uv[33, 0] < uv[263, 0] and uv[10, 1] < uv[152, 1]


@pytest.mark.parametrize("model", ["default", "sift"])
def test_only_its_own_measure_puts_the_mesh_in_a_table(astronaut, model):
    plain, measured = (facefit.align(astronaut, model=model, measure=names) for names in ("all", "all,mesh"))
    np.testing.assert_array_equal(plain.mesh, measured.mesh)
    assert np.isfinite(plain.mesh).all()
    columns, table = list(plain.to_pandas()), measured.to_pandas()
    assert list(table) == columns + [f"mesh_{axis}_{i}" for axis in "xyz" for i in range(478)]
    assert table.loc[0, ["mesh_x_7", "mesh_y_7", "mesh_z_7"]].tolist() == plain.mesh[0, 7].tolist()
    for result in (plain, measured):
        expected = (result.mesh + np.array([0.5 - 10, 0.5 - 20, 0])) * 2 - (0.5, 0.5, 0)
        np.testing.assert_allclose(result.scaled(2, origin=(10, 20)).mesh, expected, atol=0.01)
        assert np.array_equal(pickle.loads(pickle.dumps(result)).mesh, result.mesh)


def test_a_table_without_its_columns_gives_the_mesh(faces, tmp_path):
    pd.concat([faces.to_pandas()] * 2).assign(source="a.jpg").to_csv(tmp_path / "a.csv", index=False)
    table = facefit.read(tmp_path / "a.csv")
    np.testing.assert_allclose(table.mesh, np.r_[faces.mesh, faces.mesh], atol=1e-3)
    assert np.array_equal(table[1].mesh, table.mesh[1]) and table.camera is None


def test_other_points_have_no_mesh(faces):
    other = Scheme("custom", 68)
    with pytest.raises(facefit.FacefitError, match="do not give a mesh"):
        _ = replace(faces, scheme=other).mesh
    with pytest.raises(facefit.FacefitError, match="cannot measure mesh"):
        facefit.Aligner(replace(facefit.load_model("sift"), scheme=other), measure="mesh")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, np.nan])
def test_points_that_are_no_shape_give_no_mesh_and_no_drawing_of_it(faces, astronaut, value):
    broken = replace(faces, points=np.full_like(faces.points, value))
    assert np.isnan(broken.mesh[:, :468]).all()
    assert np.array_equal(broken.draw(astronaut, mesh=True), broken.draw(astronaut))


def test_the_mesh_is_drawn_when_it_is_asked_for(faces, astronaut):
    plain, drawn = faces.draw(astronaut), faces.draw(astronaut, mesh=True)
    y, x = np.nonzero((drawn != plain).any(axis=2))
    bounds = [faces.mesh[0, :, :2].min(axis=0), faces.mesh[0, :, :2].max(axis=0)]
    np.testing.assert_allclose([(x.min(), y.min()), (x.max(), y.max())], bounds, atol=3)
    measured = facefit.align(astronaut, measure="mesh")
    assert np.array_equal(measured.draw(astronaut), drawn)
    assert np.array_equal(measured.draw(astronaut, mesh=False), plain)
    failed = replace(faces, confidence=np.array([0.1]))
    assert np.array_equal(failed.draw(astronaut, mesh=True), failed.draw(astronaut))
    assert not faces.scaled(1, origin=(900, 0)).draw(np.zeros((50, 50), np.uint8), mesh=True).any()


def test_triangles_that_face_away_are_not_drawn(faces):
    black, large = np.zeros((600, 600), np.uint8), faces.scaled(4, origin=(160, 50))
    front, back = (
        np.count_nonzero(replace(large, _mesh=mesh).draw(black) != large.draw(black))
        for mesh in (large.mesh, large.mesh * (-1, 1, -1) + (600, 0, 0))
    )
    assert back < 0.1 * front


def test_a_profile_is_still_a_head(data, figures):
    errors = measures.shapes_by_yaw(data)["60° to 90°"]
    figures(profile_mesh_error=errors["From the 3-D labels"], profile_mesh_bend=errors["From the mean head"])


def test_the_mesh_is_as_steady_as_the_points(data, figures):
    jitter = measures.jitter(sorted(data.glob("moving/*still*/vid.*"))[:3])
    figures(mesh_jitter_ratio=jitter["The mesh"] / jitter["The 68 points"])
