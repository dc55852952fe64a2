"""Learn the dense mesh from the 68 points, and write the package's mesh.npz. It takes some seconds.

It needs the faces of `recipes.gather`, and FaceLandmarker's labels of them from `recipes.mesh`.
"""

import argparse
from pathlib import Path

import numpy as np

from facefit.arrays import Bools, Floats, Points, to_pairs
from facefit.geometry.mesh import N_SURFACE, MeshModel, ShapeTerms
from facefit.geometry.pca import principal_components
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.transforms import unapply
from recipes.mesh_contours import Snap
from recipes.mesh_labels import Examples, in_face_coordinates, read_examples
from recipes.mesh_surface import edges_of, flat_map, triangulate

_N_MODES = 12
# The ridge is as if each term had this much noise, in face sizes. Less would pass the points' jitter on.
_POINT_NOISE, _PRODUCT_NOISE = 0.002, 0.03
_FRONTAL = 0.08  # The most that the nose's tip lies to one side, in face sizes.
_OPEN_EYE, _OPEN_MOUTH = 0.28, 0.22  # As openings.


def learn_mesh(examples: Examples) -> MeshModel:
    """examples: with their mirror images, which makes the model symmetric."""
    terms = _choose_terms(examples.points)
    transforms, inputs = terms(examples.points)
    shapes, meshes = unapply(transforms, examples.points), in_face_coordinates(transforms, examples.meshes)
    meshes[..., 2] -= meshes[:, :N_SURFACE, 2].mean(axis=1, keepdims=True)
    open_face = _is_open_and_frontal(shapes)
    open_mesh = meshes[open_face].mean(axis=0)
    uv = flat_map(open_mesh)
    triangles = triangulate(uv)
    base, weights = _regress(inputs, meshes)
    # The snap is linear in the mesh and the points, and so are the first terms, so it goes into the weights.
    snap = Snap.of(open_mesh, shapes[open_face].mean(axis=0), edges_of(triangles))
    moved_points = np.eye(len(weights), 2 * IBUG_68.n_points).reshape(len(weights), -1, 2)
    base, weights = snap(base[None], to_pairs(terms.mean)[None])[0], snap(weights, moved_points)
    return MeshModel(terms, base, weights.reshape(len(weights), -1), triangles, uv)


def _choose_terms(points: Points) -> ShapeTerms:
    mean = points.mean(axis=0)
    _, offsets = ShapeTerms(mean, np.zeros((0, 2 * len(mean))))(points)
    axes, variances = principal_components(offsets - offsets.mean(axis=0), _N_MODES)
    # Halfway to whitening, so that the products of small modes are held back the most.
    return ShapeTerms(mean, axes / variances[:, None] ** 0.25)


def _is_open_and_frontal(shapes: Points) -> Bools:
    right_eye, left_eye, mouth = IBUG_68.measure_openings(to_pairs(shapes)).T
    frontal = np.abs(shapes[:, 30].real) < _FRONTAL
    return frontal & (np.minimum(right_eye, left_eye) > _OPEN_EYE) & (mouth > _OPEN_MOUTH)


def _regress(inputs: Floats, meshes: Floats) -> tuple[Floats, Floats]:
    """The mesh for inputs of 0, (478, 3), and the weights, (n_terms, 478, 3).

    It is a ridge regression, reweighted so that it lessens the mean distance, as some labels are poor.
    """
    design, wanted = np.c_[inputs, np.ones(len(inputs))], meshes.reshape(len(meshes), -1)
    noise = np.append(np.full(inputs.shape[1], _PRODUCT_NOISE), 0)
    noise[: 2 * IBUG_68.n_points] = _POINT_NOISE
    shares = np.ones(len(design))
    for _ in range(3):
        weighted = design.T * shares / shares.sum()
        solution = np.linalg.solve(weighted @ design + np.diag(noise**2), weighted @ wanted)
        misses = (design @ solution - wanted).reshape(meshes.shape)
        shares = 1 / np.linalg.norm(misses[..., :2], axis=2).mean(axis=1)
    solution = solution.reshape(len(solution), -1, 3)
    return solution[-1], solution[:-1]


def save_mesh(model: MeshModel, path: Path) -> None:
    np.savez(
        path,
        mean=model.terms.mean.astype(np.complex64),
        modes=model.terms.modes.astype(np.float32),
        base=model.base.astype(np.float32),
        weights=model.weights.astype(np.float16),
        triangles=model.triangles.astype(np.int32),
        uv=model.uv.astype(np.float32),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("output", type=Path, help="the file to write: src/facefit/models/mesh.npz")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels are")
    options = parser.parse_args()
    examples = read_examples(options.runs, options.data)
    model = learn_mesh(examples)
    save_mesh(model, options.output)
    print(f"{len(examples.points):,} faces with their mirror images, {len(model.triangles)} triangles")


if __name__ == "__main__":
    main()
