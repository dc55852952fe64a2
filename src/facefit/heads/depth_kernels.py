"""The loops of the 3-D points, compiled. In a tracked frame, they take half the time of NumPy's calls."""

from numba.extending import register_jitable

from facefit.compiling import compiled
from facefit.heads import depth_loops

for _helper in (depth_loops.images_of_axes, depth_loops.row_of):
    register_jitable(_helper)

_kernel = compiled(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
look = _kernel(depth_loops.look)
place = _kernel(depth_loops.place)
