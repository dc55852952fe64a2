"""The loops over one face's 3-D points.

They run as they are for a photo, which must not wait for numba to load, and are compiled for video. So they
use only what numba knows.

Both work in a camera that has turned to look at the face. axes: (3, 3), that camera's, as columns.
rotation: (3, 3), from the head's axes to those. distance: the pose's. A point's line of sight is
x / z + iy / z along those axes.
"""

from facefit.arrays import Bools, Floats, Points

N_ANGLE_TERMS = 7


def look(
    points: Points,
    middle: complex,
    focal: float,
    axes: Floats,
    rotation: Floats,
    distance: float,
    mean: Floats,
    lines: Points,
    inputs: Floats,
) -> None:
    """Fill the `lines` of sight, (n_points,), and the regression's `inputs`, from `points` in pixels.

    The inputs are the points' offsets from the `mean` head's, along its axes, and then the side from which
    the face is seen. They leave out perspective, as the lens is seldom known.
    """
    ray_x, ray_y, ray_z = images_of_axes(axes.T)
    ahead_x, ahead_y, ahead_z = row_of(axes.T, 2)
    head_x, head_y, head_z = images_of_axes(rotation)
    for i in range(len(points)):
        pixel = complex(points[i]) - middle
        line = pixel.real * ray_x + pixel.imag * ray_y + focal * ray_z
        line /= pixel.real * ahead_x + pixel.imag * ahead_y + focal * ahead_z
        lines[i] = line
        x, y, z = row_of(mean, i)
        offset = (line * distance - (x * head_x + y * head_y + z * head_z)).conjugate()
        inputs[3 * i] = (offset * head_x).real
        inputs[3 * i + 1] = (offset * head_y).real
        inputs[3 * i + 2] = (offset * head_z).real
    x, y, z = row_of(rotation, 2)
    for i, term in enumerate((x, x * y, x * z, y, z, x * x, 1.0)):
        inputs[3 * len(points) + i] = term


def place(
    head: Floats,
    lines: Points,
    axes: Floats,
    rotation: Floats,
    distance: float,
    anchors: Floats,
    inner: Bools,
    placed: Floats,
) -> None:
    """Fill `placed` with `head`, (n_points, 3), moved to where its image best matches the `lines` of sight.

    anchors: (n_points,), each point's weight in that match; they sum to 1. The `inner` points match exactly.
    """
    head_x, head_y, head_z = images_of_axes(rotation)
    deep_x, deep_y, deep_z = row_of(rotation, 2)
    depths, images = [0.0] * len(head), [0j] * len(head)
    centre = 0.0
    for i in range(len(head)):
        x, y, z = row_of(head, i)
        depths[i] = x * deep_x + y * deep_y + z * deep_z
        images[i] = x * head_x + y * head_y + z * head_z
        centre += float(anchors[i]) * depths[i]

    # The similarity from the head's image to the lines, by least squares.
    mean_image, mean_line, product, square = 0j, 0j, 0j, 0j
    for i in range(len(head)):
        depths[i] -= centre
        images[i] /= distance + depths[i]
        weight, image, line = float(anchors[i]), images[i], complex(lines[i])
        mean_image += weight * image
        mean_line += weight * line
        product += weight * image.conjugate() * line
        square += weight * image.conjugate() * image
    turn = (product - mean_image.conjugate() * mean_line) / (square - mean_image.conjugate() * mean_image)

    camera_axes = row_of(axes, 0), row_of(axes, 1), row_of(axes, 2)
    for i in range(len(head)):
        line = complex(lines[i]) if inner[i] else turn * (images[i] - mean_image) + mean_line
        depth = distance / abs(turn) + depths[i]
        for axis, (x, y, z) in enumerate(camera_axes):
            placed[i, axis] = depth * (line.real * x + line.imag * y + z)


def images_of_axes(rotation: Floats) -> tuple[complex, complex, complex]:
    """Where a rotation takes the x, y and z axes, as x + iy."""
    across, down = row_of(rotation, 0), row_of(rotation, 1)
    return complex(across[0], down[0]), complex(across[1], down[1]), complex(across[2], down[2])


def row_of(matrix: Floats, row: int) -> tuple[float, float, float]:
    """As plain numbers, with which Python reckons faster than with NumPy's."""
    return float(matrix[row, 0]), float(matrix[row, 1]), float(matrix[row, 2])
