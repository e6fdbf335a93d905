"""Convert MediaPipe's attention face mesh, running its five close-ups as one grouped network.

The close-ups of the lips, eyes and irises have the same layers, and are so small that calling a
layer costs more than its arithmetic. So their channels are concatenated, and a tensor here is named
by a tuple of the original tensors' indices.
"""

import numpy as np
from onnx import TensorProto

from tools.tflite_onnx import Converter

# The number of points of the largest close-up, to which the others are padded.
MOST_POINTS = 80
# The side of a close-up, in samples.
_SIDE = 16


class SideBySide(Converter):
    """A `Converter` that merges the close-ups' layers into grouped convolutions."""

    def __init__(self, content, add):
        super().__init__(content, add)
        for tensor, step in self._steps.items():
            if step.name == "DEQUANTIZE":
                self._values[tensor] = self._values[step.inputs[0]]
        # The picture comes with its colours first, and from 0 to 255, as our warp leaves it.
        (picture,) = self._graph.inputs
        self._values[picture,] = "picture"
        kernel = next(step for step in self._steps.values() if picture in step.inputs).inputs[1]
        self._values[kernel] = self._values[kernel].astype(np.float32) / 255

    def outputs(self):
        """Add the network's nodes, and return the names of its three outputs.

        They are the coarse points, (468, 3); the close-ups' points, (5, `MOST_POINTS`, 2), each
        padded with repeats; and the logit of a face.
        """
        add, (coarse, *close_ups, logit) = self._add, self._graph.outputs
        coarse = add("Reshape", self._joined((self._steps[coarse].inputs[0],)), [-1, 3])
        frames = self._outputs_of("Landmarks2TransformMatrix")
        steps, corner = self._frames(add("Gather", coarse, [0, 1], axis=1), frames)
        views = self._outputs_of("TransformTensorBilinear")
        self._values[views] = self._sample_close_ups(
            (self._steps[views[0]].inputs[0],), steps, corner
        )
        mappings = [self._steps[self._steps[index].inputs[0]] for index in close_ups]
        lasts = tuple(self._steps[mapping.inputs[0]].inputs[0] for mapping in mappings)
        for weights in (tensor for last in lasts for tensor in self._steps[last].inputs[1:]):
            values = self._values[weights]
            self._values[weights] = np.resize(values, (2 * MOST_POINTS, *values.shape[1:]))
        which = [frames.index(self._steps[mapping.inputs[1]].inputs[0]) for mapping in mappings]
        points = add("Reshape", self._joined(lasts), [-1, MOST_POINTS, 2])
        points = add("MatMul", points, add("Gather", steps, which))
        points = add("Add", points, add("Mul", add("Gather", corner, which), 4.0))
        return coarse, points, self._joined((logit,))

    def PAD(self, options, shape, x, amounts, *, groups):
        if groups > 1:
            return super().PAD(options, shape, x, amounts, groups=groups)
        # The large maps double their channels, for which concatenating zeros is faster.
        channels, value = self._shape(x)[3], self._values[x]
        zeros = self._add("Conv", value, np.zeros((channels, 1, 1, 1)), group=channels)
        return self._add("Concat", value, zeros, axis=1)

    def _outputs_of(self, name):
        return tuple(tensor for tensor, step in self._steps.items() if step.name == name)

    def _joined(self, tensors):
        """Return the value with these tensors' channels concatenated, adding nodes as needed."""
        if tensors in self._values:
            return self._values[tensors]
        distinct, shape = tuple(sorted(set(tensors))), self._shape(tensors)
        if len(distinct) < len(tensors):  # An eye's outline and its iris begin as one.
            channels = np.arange(self._shape(distinct)[3]).reshape(len(distinct), -1)
            wanted = channels[[distinct.index(index) for index in tensors]].ravel()
            value = self._restore_layout(
                self._add("Gather", self._joined(distinct), wanted, axis=1), shape
            )
        else:
            name, options, _ = self._steps[tensors[0]]
            inputs = list(zip(*(self._steps[index].inputs for index in tensors), strict=True))
            for operands in inputs:
                if operands[0] not in self._values:
                    self._joined(operands)
                elif name == "PAD":
                    self._values[operands] = self._values[operands[0]]
                else:
                    parts = [self._values[index] for index in operands]
                    self._values[operands] = np.concatenate(parts, 0 if name == "CONV_2D" else -1)
            groups = {"groups": len(tensors)} if name in ("CONV_2D", "PAD") else {}
            value = getattr(self, name)(options, shape, *inputs, **groups)
        return self._values.setdefault(tensors, value)

    def _shape(self, tensors):
        *others, channels = super()._shape(tensors[0])
        return [*others, channels * len(tensors)]

    def _frames(self, points, matrices):
        """Compute each close-up's sampling frame: the rotated box around some of the points.

        Returns the steps along its rows and columns, (3, 2, 2), and its corner, (3, 1, 2), in a
        feature map of a quarter of the picture's size.
        """
        add, options = self._add, [self._steps[index].options for index in matrices]
        points = add("Mul", points, 0.25)
        left, right = (
            add("Gather", points, [crop[f"{side}_rotation_idx"] for crop in options])
            for side in ("left", "right")
        )
        across = add("LpNormalization", add("Sub", right, left), axis=1)
        axes = add("Reshape", add("MatMul", across, [[1.0, 0, 0, 1], [0, 1, -1, 0]]), [-1, 2, 2])
        subsets = [np.resize(crop["subset_idxs"], MOST_POINTS) for crop in options]
        turned = add(
            "MatMul", axes, add("Transpose", add("Gather", points, subsets), perm=[0, 2, 1])
        )
        low, high = (add(end, turned, axes=[2]) for end in ("ReduceMin", "ReduceMax"))
        scales = np.array([[[crop["scale_x"]], [crop["scale_y"]]] for crop in options])
        sides = add("Mul", add("Sub", high, low), scales)
        starts = add(
            "Reshape", add("Mul", add("Sub", add("Add", low, high), sides), 0.5), [-1, 1, 2]
        )
        return add("Mul", add("Mul", sides, 1 / _SIDE), axes), add("MatMul", starts, axes)

    def _sample_close_ups(self, x, steps, corner):
        """Sample the close-ups bilinearly from the map `x`, with zeros outside it."""
        # By hand, because GridSample works out each place again for every channel. The places are
        # the last axis throughout, since ONNX Runtime is slow on a short one.
        add, (_, height, width, channels) = self._add, self._shape(x)
        columns, rows = np.meshgrid(*2 * [np.arange(_SIDE) + 0.5])
        centres = np.stack([columns, rows, 1 + 0 * rows], axis=-1).reshape(-1, 3)
        plane = add("Concat", steps, add("Sub", corner, 0.5), axis=1)
        places = add("MatMul", centres, add("Transpose", plane, perm=[2, 1, 0]))
        places, source = add("Reshape", places, [2, -1]), np.array([[width], [height]])
        within = add("Min", add("Max", places, 0.0), source - 1.0)
        strays = add("MatMul", np.ones((1, 2)), add("Abs", add("Sub", places, within)))
        inside = add("Cast", add("Equal", strays, 0.0), to=TensorProto.FLOAT)
        first = add("Min", add("Floor", within), source - 2.0)
        shares, strides = add("Sub", within, first), np.array([[1.0, width]])
        four = np.array([[0, 1, 0, 1], [0, 0, 1, 1]], float)
        indices = add("Add", add("MatMul", strides, first), (strides @ four).T)
        across, down = (
            add("Add", add("Mul", add("Gather", shares, [axis]), 2 * ends - 1), 1 - ends)
            for axis, ends in enumerate(four[..., None])
        )
        weights = add("Unsqueeze", add("Mul", add("Mul", across, down), inside), [2])
        self._joined(x)
        pixels = add("Reshape", self._channels_last(x), [-1, channels])
        neighbours = add("Gather", pixels, add("Cast", indices, to=TensorProto.INT64))
        mixed = add("MatMul", np.ones((1, 4)), add("Flatten", add("Mul", neighbours, weights)))
        shape = [1, _SIDE, _SIDE, 3 * channels]
        return self._restore_layout(
            self._channels_first(add("Reshape", mixed, shape), shape), shape
        )

    def _restore_layout(self, value, shape):
        """Add an identity convolution, which restores ONNX Runtime's fast memory layout."""
        return self._add("Conv", value, np.ones((shape[3], 1, 1, 1)), group=shape[3])
