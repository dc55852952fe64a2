"""A neural network, run by ONNX Runtime."""

import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from facefit.arrays import Floats, Pixels
from facefit.errors import FacefitError


@dataclass(frozen=True, eq=False)
class Network:
    """An ONNX graph with one input, `grey`: (height, width) bytes. Safe to share, fork and pickle."""

    graph: bytes

    def __call__(self, grey: Pixels, threads: int = 1) -> list[Floats]:
        # A session's thread pool does not survive a fork, so each process opens its own.
        return list(_session(self.graph, threads, os.getpid()).run(None, {"grey": grey}))


@lru_cache(maxsize=16)
def _session(graph: bytes, threads: int, process: int) -> Any:
    # ONNX Runtime would otherwise store a device id and report to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise FacefitError("the network cannot be loaded") from error
