"""A trained network as quantised ONNX."""

import logging
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

from affectfusion.training.networks.base import Backbone


def export(network: Backbone) -> bytes:
    """A network with one input, as `quantised` gives it."""
    return quantised(network, {"input": (network.example_input(), network.free_axis)})


def quantised(
    network: torch.nn.Module, inputs: Mapping[str, tuple[torch.Tensor, dict[int, str]]]
) -> bytes:
    """`inputs` has an example of each, by name, with the names of its free axes.

    Matrix products and LSTMs run in int8. Convolutions store int8 weights and run in float,
    which at this size is both quicker and closer than integer convolution.
    """
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        full, small = Path(folder, "full.onnx"), Path(folder, "small.onnx")
        torch.onnx.export(
            network.eval(),
            tuple(example for example, _ in inputs.values()),
            full,
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
            opset_version=17,
            dynamo=False,
        )
        # A first LSTM may hear raw power, whose range no byte can hold.
        lstms = [node.name for node in onnx.load(full).graph.node if node.op_type == "LSTM"]
        logging.disable(logging.WARNING)
        try:
            # Seven bits, because processors without VNNI saturate on eight.
            quantize_dynamic(
                full,
                small,
                ["MatMul", "LSTM"],
                per_channel=True,
                reduce_range=True,
                nodes_to_exclude=lstms[:1],
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(small)
    _shrink_convolutions(model.graph)
    return model.SerializeToString()


def _shrink_convolutions(graph: onnx.GraphProto) -> None:
    """Store large kernels as int8 and a scale for each filter; loading multiplies them out."""
    kernels = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in kernels]:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if weights.size < 20_000:
            continue
        scale = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / 127 + 1e-12
        whole = np.round(weights / scale).astype(np.int8)
        tensor.CopyFrom(numpy_helper.from_array(whole, f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]))
        cast = helper.make_node(
            "Cast", [f"{name}.int8"], [f"{name}.float"], to=onnx.TensorProto.FLOAT
        )
        graph.node.insert(0, cast)
