"""The recipe of the dense mesh, on faces that the bundled mesh labels."""

import numpy as np
from scipy.spatial.transform import Rotation

import facefit
from facefit.arrays import to_pairs
from facefit.geometry.mesh import mesh_model
from recipes.dense_mesh import learn_mesh
from recipes.mesh_labels import Examples, meshes_from_solids


def test_a_planted_mesh_is_learned_although_some_labels_are_wrong():
    planted, rng = mesh_model(), np.random.default_rng(0)
    points = planted.terms.mean + rng.normal(0, 0.01, (900, 68, 2)) @ (1, 1j)
    points[:, 30] -= points[:, 30].real
    points[:, [*range(55, 60), 65, 66, 67]] += 0.08j
    points[:, [37, 38, 43, 44]] -= 0.02j
    unknown = np.full((len(points), 2, 3), np.nan)
    meshes = planted(to_pairs(points), unknown)
    labels = meshes.copy()
    labels[:80, :, 0] += 0.3
    learned = learn_mesh(Examples(points[:800], labels[:800]))
    assert np.abs(learned(to_pairs(points), unknown) - meshes)[800:].mean() < 0.002
    assert abs(len(learned.triangles) - len(facefit.MESH_TRIANGLES)) < 4


def test_a_profiles_mesh_is_regressed_from_frontal_ones():
    rng, base = np.random.default_rng(0), mesh_model().base
    heads = base * rng.uniform(0.8, 1.2, (60, 1, 3))
    yaws = np.r_[rng.uniform(-0.5, 0.5, 50), rng.uniform(1, 1.5, 10)]
    rotations = Rotation.from_euler("y", yaws[:, None]).as_matrix()
    meshes = heads @ rotations.mT + rng.normal(0, 0.1, (60, 1, 3))
    vertices = np.arange(68) * 7
    vertices[[36, 45, 30, 48, 54, 8]] = 33, 263, 4, 61, 291, 152
    frontal = yaws < 1
    labels = np.where(frontal[:, None, None], meshes + np.array([0, 0, 5]), np.nan)
    found = meshes_from_solids(meshes[:, vertices], rotations, labels, frontal)
    assert np.abs(found - meshes)[~frontal].mean() < 0.003
