"""Make weights/perception's voice activity detector (VAD) from Silero's own wheel.

pip download --no-deps silero-vad==6.2.0
python -m tools.convert_silero silero_vad-6.2.0-*.whl

Silero's graph takes one VAD frame (`ticks` below) at a time. This one has the same weights and
takes any number in a row. As there, each frame of 512 samples has the 64 before it as context.
"""

import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

FOLDER = Path(__file__).parents[1] / "weights" / "perception"
GRAPH = """
<ir_version: 9, opset_import: ["": 17]>
silero (float[n, 576] ticks, float[1, 1, 128] h, float[1, 1, 128] c)
    => (float[n] speech, float[1, 1, 128] next_h, float[1, 1, 128] next_c)
<int64[4] margins = {0, 0, 0, 64}, int64[3] column = {-1, 1, 128}, int64[1] flat = {-1},
 int64[2] rows = {-1, 256}, int64[3] frames = {-1, 4, 258}, int64[2] halves = {129, 129}> {
    padded = Pad <mode = "reflect"> (ticks, margins)
    windows = Gather <axis = 1> (padded, places)
    windows2 = Reshape (windows, rows)
    waves = MatMul (windows2, basis)
    waves2 = Reshape (waves, frames)
    squares = Mul (waves2, waves2)
    real, imaginary = Split <axis = 2> (squares, halves)
    power = Add (real, imaginary)
    size = Sqrt (power)
    x0 = Flatten (size)
    y0 = Gemm (x0, w0, b0)
    x1 = Relu (y0)
    y1 = Gemm (x1, w1, b1)
    x2 = Relu (y1)
    y2 = Gemm (x2, w2, b2)
    x3 = Relu (y2)
    y3 = Gemm (x3, w3, b3)
    x4 = Relu (y3)
    steps = Reshape (x4, column)
    heard, next_h, next_c = LSTM <hidden_size = 128> (steps, w, r, b, , h, c)
    positive = Relu (heard)
    product = MatMul (positive, weights)
    logits = Add (product, bias)
    chances = Sigmoid (logits)
    speech = Reshape (chances, flat)
}"""


def dense(kernel, bias, steps, stride):
    """Express a convolution over `steps` time steps as one matrix, with time before channels."""
    outputs = range(0, steps, stride)
    matrix = np.zeros((steps + 2, kernel.shape[1], len(outputs), len(kernel)), np.float32)
    for place, start in enumerate(outputs):
        matrix[start : start + 3, :, place] = kernel.T
    return matrix[1:-1].reshape(steps * kernel.shape[1], -1), np.tile(bias, len(outputs))


def convert(content):
    """Fill `GRAPH` with the weights of Silero's ONNX file, and return it serialised."""
    stored = onnx.load_from_string(content).graph.initializer
    weights = {
        tensor.name.removeprefix("model."): numpy_helper.to_array(tensor) for tensor in stored
    }

    def gates(name):
        """Reorder an LSTM parameter's gates from PyTorch's order to ONNX's."""
        parts = np.split(weights[f"decoder.rnn.{name}"], 4)
        return np.concatenate([parts[index] for index in (0, 3, 1, 2)])[None]

    arrays = {
        "places": np.arange(256) + 128 * np.arange(4)[:, None],
        "basis": weights["stft.forward_basis_buffer"][:, 0].T,
        "w": gates("weight_ih"),
        "r": gates("weight_hh"),
        "b": np.hstack([gates("bias_ih"), gates("bias_hh")]),
        "weights": weights["decoder.decoder.2.weight"][0],
        "bias": weights["decoder.decoder.2.bias"],
    }
    for index, shape in enumerate([(4, 1), (4, 2), (2, 2), (1, 1)]):
        layer = (weights[f"encoder.{index}.reparam_conv.{part}"] for part in ("weight", "bias"))
        arrays[f"w{index}"], arrays[f"b{index}"] = dense(*layer, *shape)
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in arrays.items())
    onnx.checker.check_model(model)
    return model.SerializeToString()


with ZipFile(sys.argv[1]) as wheel:
    graph = convert(wheel.read("silero_vad/data/silero_vad_16k_op15.onnx"))
    (FOLDER / "silero_vad.onnx").write_bytes(graph)
    licence = wheel.read("silero_vad-6.2.0.dist-info/licenses/LICENSE")
    (FOLDER / "LICENSE.silero").write_bytes(licence)
