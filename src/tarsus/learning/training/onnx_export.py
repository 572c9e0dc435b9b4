"""Writes a learner's policy as an ONNX model: a plain chain of layers, which needs no PyTorch."""

from collections.abc import Mapping
from itertools import count, takewhile

import numpy as np

from tarsus.model.base.geometry import Array
from tarsus.version import __version__

PRODUCER = "tarsus train"
LEAST_DEVIATION = 0.01  # is added to the standard deviation by which an observation is divided

_OPSET, _IR_VERSION = 13, 7  # old enough for the runtimes on robots


def policy_model(state: Mapping[str, Array]) -> bytes:
    """The policy in a `Learner.state`, without its noise. It maps `obs` (n, values) to `actions` (n, joints).

    The normalisation of the observations is folded into the first layer. Hidden units apply x sigmoid(x).
    """
    from onnx import TensorProto, helper, numpy_helper

    numbers = takewhile(lambda number: f"actor/weight{number}" in state, count())
    layers = [(state[f"actor/weight{number}"], state[f"actor/bias{number}"]) for number in numbers]
    weight = layers[0][0].astype(float) / (state["actor/deviation"] + LEAST_DEVIATION)
    layers[0] = (weight, layers[0][1] - weight @ state["actor/mean"].ravel())
    nodes, tensors, value = [], list[TensorProto](), "obs"
    for number, layer in enumerate(layers):
        names = [f"weight{number}", f"bias{number}"]
        tensors += map(numpy_helper.from_array, (part.astype(np.float32) for part in layer), names)
        total = "actions" if number == len(layers) - 1 else f"sum{number}"
        nodes.append(helper.make_node("Gemm", [value, *names], [total], transB=1))
        if total != "actions":
            gate, value = f"gate{number}", f"hidden{number}"
            nodes += [
                helper.make_node("Sigmoid", [total], [gate]),
                helper.make_node("Mul", [total, gate], [value]),
            ]
    given = helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["n", weight.shape[1]])
    result = helper.make_tensor_value_info("actions", TensorProto.FLOAT, ["n", len(layers[-1][1])])
    model = helper.make_model(
        helper.make_graph(nodes, "policy", [given], [result], tensors),
        producer_name=PRODUCER,
        producer_version=__version__,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    return bytes(model.SerializeToString())
