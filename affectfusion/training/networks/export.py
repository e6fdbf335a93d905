"""Export a trained network to ONNX, with post-training int8 quantisation."""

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

from affectfusion.core.arrays import Array
from affectfusion.core.graphs import Graph
from affectfusion.training.networks.base import Backbone

# Convolution kernels with fewer weights than this stay in float.
_MIN_QUANTISED_WEIGHTS = 20_000


def export(network: Backbone) -> bytes:
    """Export a backbone by `export_quantised`, with its one input named "input"."""
    return export_quantised(network, {"input": (network.example_input(), network.free_axis)})


def export_quantised(
    network: torch.nn.Module, inputs: Mapping[str, tuple[torch.Tensor, dict[int, str]]]
) -> bytes:
    """Export any network as a serialised ONNX model, with dynamic quantisation.

    Matrix products and LSTMs run in int8. Convolutions store int8 weights and run in float,
    which at this size is both faster and more accurate than integer convolution.

    Parameters
    ----------
    network
        It is put in evaluation mode. Its one output is named "output".
    inputs
        By each input's name, an example tensor and the names of its dynamic axes by position.
    """
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        float_path, int8_path = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            network.eval(),
            tuple(example for example, _ in inputs.values()),
            float_path,
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
            opset_version=17,
            dynamo=False,
        )
        # The first LSTM stays in float: its input may be raw power, whose range int8 cannot hold.
        lstms = [node.name for node in onnx.load(float_path).graph.node if node.op_type == "LSTM"]
        logging.disable(logging.WARNING)
        try:
            # `reduce_range` gives 7-bit weights, because processors without VNNI saturate on 8.
            quantize_dynamic(
                float_path,
                int8_path,
                ["MatMul", "LSTM"],
                per_channel=True,
                reduce_range=True,
                nodes_to_exclude=lstms[:1],
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(int8_path)
    _quantise_convolution_weights(model.graph)
    return model.SerializeToString()


def read_convolutions(graph: Graph) -> list[tuple[Array, Array]]:
    """Read each convolution's kernel and bias back from an exported network, in running order."""
    model = onnx.load_from_string(graph.content)
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for name in [name.removesuffix(".int8") for name in tensors if name.endswith(".int8")]:
        tensors[name] = tensors[f"{name}.int8"] * tensors[f"{name}.scale"]
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    return [(tensors[node.input[1]], tensors[node.input[2]]) for node in convolutions]


def _quantise_convolution_weights(graph: onnx.GraphProto) -> None:
    """Store large kernels as int8 with a scale for each filter, to be dequantised on loading."""
    kernels = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in kernels]:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if weights.size < _MIN_QUANTISED_WEIGHTS:
            continue
        scale = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / 127 + 1e-12
        int8_weights = np.round(weights / scale).astype(np.int8)
        tensor.CopyFrom(numpy_helper.from_array(int8_weights, f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]))
        cast = helper.make_node(
            "Cast", [f"{name}.int8"], [f"{name}.float"], to=onnx.TensorProto.FLOAT
        )
        graph.node.insert(0, cast)
