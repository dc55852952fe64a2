"""A neural network, run by ONNX Runtime."""

import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from facefit.arrays import Floats, Pixels
from facefit.errors import FacefitError, naming_missing_runtime

# For each of ONNX's messages: the numbers of the fields that it may have, and the message that each holds.
_ALLOWED: dict[str, dict[int, str]] = {
    "model": {1: "", 7: "graph", 8: ""},  # Its version, and the operator sets.
    "graph": {1: "node", 2: "", 5: "tensor", 11: "", 12: ""},  # Its name, inputs and outputs.
    "node": {1: "", 2: "", 4: "", 5: "attribute"},  # Inputs, outputs and the operator.
    "attribute": dict.fromkeys((1, 2, 3, 7, 8, 20), ""),  # A name, numbers and their type.
    "tensor": dict.fromkeys((1, 2, 8, 9), ""),  # A shape, a type, a name and the bytes.
}


@dataclass(frozen=True, eq=False)
class Network:
    """An ONNX graph with one input, `grey`: (height, width) bytes. Safe to share, fork and pickle.

    outputs: the names that facefit knows the graph's outputs by, in their order.
    """

    graph: bytes
    outputs: tuple[str, ...]

    def __call__(self, grey: Pixels, threads: int = 1) -> dict[str, Floats]:
        # A session's thread pool does not survive a fork, so each process opens its own.
        values = _session(self.graph, threads, os.getpid()).run(None, {"grey": grey})
        return dict(zip(self.outputs, values, strict=True))


def check_graph(graph: bytes, kind: str = "model") -> None:
    """Refuse a graph with anything but standard operators and weights of its own. Others could open files."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    for field in UnknownFieldSet(Empty.FromString(graph)):
        if field.field_number not in _ALLOWED[kind]:
            raise FacefitError("a network in the model refers to something outside it")
        if inner := _ALLOWED[kind][field.field_number]:
            check_graph(field.data, inner)


@lru_cache(maxsize=16)
def _session(graph: bytes, threads: int, process: int) -> Any:
    # ONNX Runtime would otherwise store a device id and report to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with naming_missing_runtime():
        import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle threads would otherwise keep their cores busy for many milliseconds after each call.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # The one that `check_graph` reads.
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise FacefitError("the network cannot be loaded") from error
