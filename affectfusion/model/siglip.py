"""The image encoder of SigLIP 2, which teaches the face network and serves the large model.

Its makers' weights are turned into an ONNX graph here, so that neither use needs torch.

References
----------
Tschannen et al. (2025), "SigLIP 2: Multilingual vision-language encoders with improved semantic
understanding, localization, and dense features". The weights are Google's, under Apache-2.0.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from affectfusion.core.arrays import Array
from affectfusion.core.errors import ModelError
from affectfusion.core.extras import require_extra
from affectfusion.core.graphs import Graph
from affectfusion.face.alignment import COLOUR_CROP_SIZE

REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
# The size of each of the two embeddings that the graph gives.
WIDTH = 768
# The layer, counted from 1, whose mean over the patches tells expressions apart best.
EXPRESSION_LAYER = 10

_LAYERS = 12
_ATTENTION_HEADS = 12
_PATCH_SIDE = 16
# The prefix of the image encoder's weights. The file also holds the text encoder.
_PREFIX = "vision_model."
# Weights are rounded to 7 bits, because processors without VNNI saturate on 8.
_MAX_INT_WEIGHT = 63
# The domain of ONNX Runtime's own operators.
_RUNTIME = "com.microsoft"


def download_weights() -> Path:
    """Fetch the makers' weights, unless the hub's cache has them. The hub shows the progress.

    Raises
    ------
    UsageError
        If the `large` extra is not installed.
    ModelError
        If they cannot be fetched.
    """
    for module in ("huggingface_hub", "safetensors"):
        require_extra(module, extra="large", purpose="the large model")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    except Exception as error:  # The hub passes on the errors of its HTTP client, which varies.
        raise ModelError(
            f"the large model needs {REPOSITORY} from huggingface.co, once (1.5 GB), and it could "
            "not be downloaded. Check the connection and the disk's free space, and run this "
            "again. The default model needs no download."
        ) from error


def convert_encoder(weights_path: Path) -> Graph:
    """Build the encoder's graph from its makers' safetensors file.

    The graph maps (n, 224, 224, 3) RGB values from 0 to 255 to (n, 1536) features. The first half
    is the image embedding at unit length, whose product with a text's is their similarity. The
    second is the mean patch of `EXPRESSION_LAYER`.
    """
    from safetensors import safe_open

    with safe_open(weights_path, "numpy") as file:
        names = [name for name in file.keys() if name.startswith(_PREFIX)]  # noqa: SIM118
        encoder = _Encoder({name.removeprefix(_PREFIX): file.get_tensor(name) for name in names})
    return Graph(encoder.serialise())


class _Encoder:
    """Writes a vision transformer as ONNX nodes. Each method returns its output's name."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialise(self) -> bytes:
        tokens = self._embed_patches("input")
        layer_outputs = []
        for index in range(_LAYERS):
            tokens = self._layer(tokens, f"encoder.layers.{index}")
            layer_outputs.append(tokens)
        embedding = self._node("LpNormalization", self._pool(tokens), axis=-1)
        mean_patch = self._node("ReduceMean", layer_outputs[EXPRESSION_LAYER - 1], axes=[1])
        output = self._node("Flatten", self._node("Concat", embedding, mean_patch, axis=-1))
        input_shape: list[str | int] = ["crops", COLOUR_CROP_SIZE, COLOUR_CROP_SIZE, 3]
        graph = helper.make_graph(
            self._nodes,
            "siglip",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["crops", 2 * WIDTH])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _embed_patches(self, pictures: str) -> str:
        scaled = self._node("Sub", self._node("Div", pictures, np.float32(127.5)), np.float32(1))
        patches = self._node(
            "Conv",
            self._node("Transpose", scaled, perm=[0, 3, 1, 2]),
            *self._parameters("embeddings.patch_embedding"),
            strides=[_PATCH_SIDE, _PATCH_SIDE],
        )
        flat = self._node("Reshape", patches, np.array([0, WIDTH, -1]))
        tokens = self._node("Transpose", flat, perm=[0, 2, 1])
        return self._node("Add", tokens, self._weights["embeddings.position_embedding.weight"])

    def _layer(self, tokens: str, name: str) -> str:
        normalised = self._layer_norm(tokens, f"{name}.layer_norm1")
        projections = [self._linear(normalised, f"{name}.self_attn.{role}_proj") for role in "qkv"]
        attended = self._linear(self._attention(*projections), f"{name}.self_attn.out_proj")
        tokens = self._node("Add", tokens, attended)
        return self._add_mlp(tokens, f"{name}.layer_norm2", f"{name}.mlp")

    def _pool(self, tokens: str) -> str:
        """Pool the tokens into one, by a learned query's attention."""
        normalised = self._layer_norm(tokens, "post_layernorm")
        matrices = np.split(self._weights["head.attention.in_proj_weight"], 3)
        biases = np.split(self._weights["head.attention.in_proj_bias"], 3)
        inputs: list[str | Array] = [self._weights["head.probe"], normalised, normalised]
        projections = map(self._float_product, inputs, matrices, biases)
        pooled = self._float_product(
            self._attention(*projections), *self._parameters("head.attention.out_proj")
        )
        return self._add_mlp(pooled, "head.layernorm", "head.mlp", quantised=False)

    def _attention(self, queries: str, keys: str, values: str) -> str:
        head_width = WIDTH // _ATTENTION_HEADS

        def split_heads(tokens: str, order: list[int]) -> str:
            heads = self._node("Reshape", tokens, np.array([0, 0, _ATTENTION_HEADS, head_width]))
            return self._node("Transpose", heads, perm=order)

        scores = self._node(
            "MatMul", split_heads(queries, [0, 2, 1, 3]), split_heads(keys, [0, 2, 3, 1])
        )
        shares = self._node("Softmax", self._node("Mul", scores, np.float32(head_width**-0.5)))
        mixed = self._node("MatMul", shares, split_heads(values, [0, 2, 1, 3]))
        joined = self._node("Transpose", mixed, perm=[0, 2, 1, 3])
        return self._node("Reshape", joined, np.array([0, 0, WIDTH]))

    def _add_mlp(self, tokens: str, norm: str, name: str, *, quantised: bool = True) -> str:
        product = self._integer_product if quantised else self._float_product
        hidden = product(self._layer_norm(tokens, norm), *self._parameters(f"{name}.fc1"))
        activated = self._node("FastGelu", hidden, domain=_RUNTIME)
        return self._node("Add", tokens, product(activated, *self._parameters(f"{name}.fc2")))

    def _layer_norm(self, tokens: str, name: str) -> str:
        return self._node("LayerNormalization", tokens, *self._parameters(name), epsilon=1e-6)

    def _linear(self, tokens: str, name: str) -> str:
        return self._integer_product(tokens, *self._parameters(name))

    def _float_product(self, tokens: str | Array, matrix: Array, bias: Array) -> str:
        return self._node("Add", self._node("MatMul", tokens, matrix.T), bias)

    def _integer_product(self, tokens: str, matrix: Array, bias: Array) -> str:
        """Multiply in int8, which takes 0.6 of the time.

        A few tokens are far larger than the others, and one scale for all would round the others
        away. So each token is divided by its own peak first, and multiplied by it afterwards.
        """
        scales = np.abs(matrix).max(axis=1) / _MAX_INT_WEIGHT
        peaks = self._node("ReduceMax", self._node("Abs", tokens), axes=[-1])
        product = self._node(
            "DynamicQuantizeMatMul",
            self._node("Div", tokens, peaks),
            np.round(matrix.T / scales).astype(np.int8),
            scales,
            domain=_RUNTIME,
        )
        return self._node("Add", self._node("Mul", product, peaks), bias)

    def _parameters(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. Each input is the name of an earlier output, or a constant array."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"output{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name
