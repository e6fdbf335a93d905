"""Convert a TensorFlow Lite network to ONNX, for the operators that MediaPipe's networks use.

TensorFlow Lite keeps channels last and ONNX first, so four-dimensional values are held channels
first here, and transposed back wherever an operator depends on their order.
"""

from collections import namedtuple

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from onnx import TensorProto, helper, numpy_helper

_OPERATORS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {
    schema.TensorType.FLOAT32: np.float32,
    schema.TensorType.FLOAT16: np.float16,
    schema.TensorType.INT32: np.int32,
}
# The permutations of axes to channels first (NCHW) and to channels last (NHWC).
_FIRST = [0, 3, 1, 2]
_LAST = [0, 2, 3, 1]
Step = namedtuple("Step", "name options inputs")


class Builder:
    """Collects ONNX nodes. An input is a value's name, or an array that becomes a constant."""

    def __init__(self):
        self._nodes, self._constants = [], []

    def __call__(self, operator, *inputs, **attributes):
        """Add a node, and return the name of its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values):
        values = np.asarray(values)
        name = f"c{len(self._constants)}"
        if values.dtype == np.float16:  # It stays half precision, and is cast on loading.
            self._constants.append(numpy_helper.from_array(values, name))
            return self("Cast", name, to=TensorProto.FLOAT)
        kind = np.float32 if values.dtype.kind == "f" else np.int64
        self._constants.append(numpy_helper.from_array(values.astype(kind), name))
        return name

    def model(self, input_shape, outputs):
        """Return the checked model. `outputs` maps each output's name to its value and shape."""
        ends = [
            helper.make_node("Identity", [value], [name]) for name, (value, _) in outputs.items()
        ]
        graph = helper.make_graph(
            self._nodes + ends,
            "network",
            [helper.make_tensor_value_info("picture", TensorProto.FLOAT, input_shape)],
            [
                helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
                for n, (_, s) in outputs.items()
            ],
            self._constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        onnx.checker.check_model(model)
        return model


class Converter:
    """Adds a network's nodes to `add`. Each method in capitals is the operator of that name."""

    def __init__(self, content, add):
        self._model = schema.ModelT.InitFromPackedBuf(content)
        (self._graph,) = self._model.subgraphs
        self._add = add
        self._values, self._turned = {}, {}
        for index, tensor in enumerate(self._graph.tensors):
            stored = self._model.buffers[tensor.buffer].data
            if stored is not None and len(stored):
                self._values[index] = _dense(tensor, np.frombuffer(stored, _TYPES[tensor.type]))
        self._steps = {
            operator.outputs[0]: self._step(operator) for operator in self._graph.operators
        }

    def outputs(self):
        """Add the nodes from the input "picture", and return the outputs in the network's order."""
        (picture,) = self._graph.inputs
        self._values[picture] = self._add("Transpose", "picture", perm=_FIRST)
        for result, (name, options, inputs) in self._steps.items():
            self._values[result] = getattr(self, name)(options, self._shape(result), *inputs)
        return [self._channels_last(index) for index in self._graph.outputs]

    def DEQUANTIZE(self, options, shape, weights):
        return self._values[weights]

    DENSIFY = DEQUANTIZE

    def CONV_2D(self, options, shape, x, kernel, bias, *, order=_FIRST, groups=1):
        weights = self._values[kernel].transpose(order)
        window = self._window(options, x, shape, weights.shape[2:])
        inputs = self._values[x], weights, self._values[bias]
        return self._activated(options, self._add("Conv", *inputs, group=groups, **window))

    def DEPTHWISE_CONV_2D(self, options, shape, x, kernel, bias):
        groups = self._shape(x)[3]
        return self.CONV_2D(options, shape, x, kernel, bias, order=[3, 0, 1, 2], groups=groups)

    def MAX_POOL_2D(self, options, shape, x):
        window = self._window(options, x, shape, [options.filterHeight, options.filterWidth])
        return self._add("MaxPool", self._values[x], **window)

    def PRELU(self, options, shape, x, slopes):
        # As x + (1 - slope) * relu(-x), in convolutions: ONNX Runtime would leave its quick memory
        # layout and come back for every PRelu. It fuses a Relu or an Add into a convolution.
        rest = 1 - self._values[slopes].astype(np.float32).reshape(-1, 1, 1, 1)
        add, x = self._add, self._values[x]
        lifted = add("Relu", add("Conv", x, -np.abs(rest), group=len(rest)))
        if (rest < 0).any():
            lifted = add("Conv", lifted, np.sign(rest), group=len(rest))
        return add("Add", lifted, x)

    def ADD(self, options, shape, *inputs):
        operands = [self._values[index] for index in inputs]
        for place, operand in enumerate(operands):
            if len(shape) == 4 and not isinstance(operand, str):
                operands[place] = np.array(operand, ndmin=4).transpose(_FIRST)
        return self._activated(options, self._add("Add", *operands))

    def LOGISTIC(self, options, shape, x):
        return self._add("Sigmoid", self._values[x])

    def PAD(self, options, shape, x, amounts, *, groups=1):
        *others, (before, _) = self._values[amounts]
        if np.any(others):
            return self._add("Pad", self._values[x], self._values[amounts][_FIRST].T.ravel())
        # Channels are padded by a convolution, to keep the fast memory layout, as in PRELU.
        spread = np.eye(shape[3] // groups, self._shape(x)[3] // groups, -before, np.float16)
        kernel = np.tile(spread, (groups, 1))[..., None, None]
        return self._add("Conv", self._values[x], kernel, group=groups)

    def RESIZE_BILINEAR(self, options, shape, x, size):
        mode = "half_pixel" if options.halfPixelCenters else "asymmetric"
        return self._add(
            "Resize",
            *(self._values[x], "", "", np.array(shape)[_FIRST]),
            mode="linear",
            coordinate_transformation_mode="align_corners" if options.alignCorners else mode,
        )

    def DEPTH_TO_SPACE(self, options, shape, x):
        return self._add("DepthToSpace", self._values[x], blocksize=options.blockSize)

    def RESHAPE(self, options, shape, x, *_):
        return self._channels_first(self._add("Reshape", self._channels_last(x), shape), shape)

    def CONCATENATION(self, options, shape, *parts):
        joined = self._add("Concat", *map(self._channels_last, parts), axis=options.axis)
        return self._channels_first(joined, shape)

    def _step(self, operator):
        code = self._model.operatorCodes[operator.opcodeIndex]
        if not code.customCode:
            name = _OPERATORS[max(code.builtinCode, code.deprecatedBuiltinCode)]
            return Step(name, operator.builtinOptions, operator.inputs)
        options = operator.customOptions
        options = {} if options is None else flexbuffers.Loads(bytes(options))
        return Step(code.customCode.decode(), options, operator.inputs)

    def _window(self, options, x, shape, kernel):
        strides = np.array([options.strideH, options.strideW])
        lacking = np.maximum((np.array(shape[1:3]) - 1) * strides + kernel - self._shape(x)[1:3], 0)
        pads = [*lacking // 2, *lacking - lacking // 2]
        return {"kernel_shape": list(kernel), "strides": strides.tolist(), "pads": pads}

    def _activated(self, options, value):
        kinds = schema.ActivationFunctionType
        if options.fusedActivationFunction == kinds.RELU:
            return self._add("Relu", value)
        if options.fusedActivationFunction == kinds.RELU6:
            return self._add("Clip", value, 0.0, 6.0)
        assert options.fusedActivationFunction == kinds.NONE
        return value

    def _shape(self, index):
        return self._graph.tensors[index].shape.tolist()

    def _channels_last(self, index):
        value = self._values[index]
        if len(self._shape(index)) == 4 and value not in self._turned:
            self._turned[value] = self._add("Transpose", value, perm=_LAST)
        return self._turned.get(value, value)

    def _channels_first(self, value, shape):
        return self._add("Transpose", value, perm=_FIRST) if len(shape) == 4 else value


def _dense(tensor, values):
    """A tensor's values in its shape. A sparse one lists, level by level, which entries exist."""
    sparsity, shape = tensor.sparsity, tensor.shape.tolist()
    if sparsity is None:
        return values.reshape(shape)
    places = np.zeros((1, 0), int)
    for level in sparsity.dimMetadata:
        if level.format == schema.DimensionType.DENSE:
            counts, indices = level.denseSize, np.tile(np.arange(level.denseSize), len(places))
        else:
            counts, indices = np.diff(level.arraySegments.values), level.arrayIndices.values
        places = np.column_stack([np.repeat(places, counts, axis=0), indices])
    order = sparsity.traversalOrder.tolist()
    places = places[:, np.argsort(order)]
    # Levels beyond the tensor's own count within a block of one of its axes.
    for inner, axis in enumerate(
        [] if sparsity.blockMap is None else sparsity.blockMap, len(shape)
    ):
        block = sparsity.dimMetadata[order.index(inner)].denseSize
        places[:, axis] = places[:, axis] * block + places[:, inner]
    whole = np.zeros(shape, values.dtype)
    whole[tuple(places[:, : len(shape)].T)] = values
    return whole
